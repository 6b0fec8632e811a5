import type { DID } from "../../mod.ts";
import type { Person } from "../support/world.ts";
import { watchLevel } from "./access/shown_levels.ts";
import type { Checker } from "./checker.ts";
import type { Entry } from "./model.ts";

/** Checks all that a person's host shows of a space. */
export function watchSpace(checker: Checker, person: Person, space: DID): void {
  const { client, storage, did } = person;
  const [log, counter] = [
    client.cell<Entry[]>(space, "log"),
    client.cell<number>(space, "counter"),
  ];
  const level = client.spaceAccess(space);
  const model = checker.model(space);
  // A space that has no log yet shows none, until the client has seen one.
  let mayBeAbsent = !model.documents.has(":log");
  const isLoaded = () =>
    log.state.status === "ready" || (mayBeAbsent && log.state.status === "absent");
  let [losses, lost, was] = [0, false, "loading"];
  watchLevel(checker, person, space);
  checker.atTheEnd(() => checkAgreement(checker, person, space));
  counter.subscribe(() => {});
  log.subscribe((state) => {
    if (client.connection.state.status === "closed") return;
    if ((state.status === "absent" && !mayBeAbsent) || state.status === "failed") {
      checker.fail(1, `the log is ${state.status}: ${"error" in state && state.error}`);
    }
    if (state.status === "loading" && was !== "loading") {
      checker.fail(5, "a copy was dropped without a denial");
    }
    was = state.status;
    if (state.status !== "ready") return;
    const tokens = state.value.map(({ token }) => token);
    if (new Set(tokens).size < tokens.length) checker.fail(6, "a write shows twice");
    if (state.pending) return;
    mayBeAbsent = false;
    if (tokens.some((token, i) => model.log[i]?.token !== token)) {
      checker.fail(6, "a confirmed copy is not a prefix of the log");
    }
    const other = counter.state;
    const counted = state.value.filter(({ saw }) => saw !== undefined).length;
    if (other.status === "ready" && !other.pending && other.value !== counted) {
      checker.fail(6, "half of a commit shows");
    }
  });
  client.addEventListener("spaceaccesslost", (event) => {
    if (event.space !== space) return;
    checker.count("access lost");
    if (++losses > model.spellsOut(did) || lost) {
      checker.fail(5, "a loss of access was reported without a revoke");
    }
    lost = true;
    if (
      log.state.status !== "denied" || counter.state.status !== "denied" || level.state !== "none"
    ) {
      checker.fail(3, "a handle does not show the denial");
    }
  });
  client.addEventListener("spaceaccessrestored", (event) => {
    if (event.space !== space) return;
    checker.count("access restored");
    if (!lost || !isLoaded()) checker.fail(4, "a restored space is not ready");
    lost = false;
  });
  storage.subscribeSpaceAccessLoss((denied) => {
    if (denied === space && storage.find(space)!.find(":log")!.value !== undefined) {
      checker.fail(3, "the replica kept a revoked document");
    }
  });
}

function checkAgreement(checker: Checker, { client, did }: Person, space: DID): void {
  const model = checker.model(space);
  const isOut = model.levelOf(did) === "NONE";
  for (const id of ["log", "counter"] as const) {
    const { state } = client.cell(space, id);
    if (isOut && state.status !== "denied") {
      return checker.fail(3, "a revoked client was not denied");
    }
    if (isOut) continue;
    if (state.status === "denied") return checker.fail(4, "a grant did not heal");
    const expected = { status: "ready", value: model[id], stale: false, pending: false };
    const agrees = model.documents.has(`:${id}`)
      ? JSON.stringify(state) === JSON.stringify(expected)
      : state.status === "absent";
    if (!agrees) checker.fail(6, "a replica does not agree");
  }
}
