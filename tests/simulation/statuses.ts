import type { DID } from "../../mod.ts";
import type { Changes } from "../../storage/server/store/store.ts";
import { pick } from "../support/mutate.ts";
import type { Person } from "../support/world.ts";
import type { Call, Checker } from "./checker.ts";
import type { Ledger } from "./ledger.ts";
import { numberOf } from "./model.ts";
import type { Stage } from "./workload.ts";

/** Each client's last token, under a key of its own. */
type Status = Record<string, string>;

const KINDS = ["set", "set", "update", "update", "transact", "handler"] as const;

/**
 * A document in each space that clients overwrite, each under its own key, by every kind of write. The
 * kinds that read conflict with the other clients' writes, and a client's last call must still win.
 */
export class Statuses {
  readonly #checker: Checker;
  /** The token under each key, by space and key. */
  readonly #latest = new Map<string, string>();
  readonly #applied = new Set<string>();

  constructor(checker: Checker) {
    this.#checker = checker;
  }

  watch({ people, spaces }: Stage): void {
    for (const { client } of people) {
      for (const space of spaces) client.cell(space, "status").subscribe(() => {});
    }
  }

  /** Has two people each make some writes at the same moment. Returns what they did. */
  act(stage: Stage): string {
    const { random, people, spaces } = stage;
    const space = random() < 0.8 ? spaces[0] : spaces[1];
    const [rival, writer] = [pick(random, people), pick(random, people)];
    return [rival, writer, writer].map((person) => this.#write(stage, person, space)).join("; ");
  }

  durable({ documents }: Changes): void {
    for (const { space, key, patch } of documents) {
      if (key !== ":status") continue;
      for (const [, [who], value] of patch) {
        if (who === undefined) continue;
        const [token, last] = [value as string, this.#latest.get(`${space} ${who}`)];
        if (last && numberOf(last) >= numberOf(token)) {
          this.#checker.fail(9, `the status ${token} landed after ${last}, which was called later`);
        }
        this.#latest.set(`${space} ${who}`, token);
        this.#applied.add(token);
      }
    }
  }

  #write(
    { random, checker, people, spaces, hasLedgers }: Stage,
    person: Person,
    space: DID,
  ): string {
    const { client } = person;
    const kind = pick(random, KINDS.filter((kind) => hasLedgers || kind !== "handler"));
    const [key, token] = [`client ${people.indexOf(person)}`, checker.newUnloggedToken(space)];
    const what = `${key} ${kind} of its status in space ${spaces.indexOf(space)} (${token})`;
    const status = client.cell<Status>(space, "status");
    const writes: Record<typeof kind, () => Promise<unknown>> = {
      set: () => status.key(key).set(token),
      update: () => status.update((all) => ({ ...all, [key]: token })),
      transact: () =>
        client.transact(space, (tx) => {
          tx.cell("counter").get();
          tx.cell<Status>("status").key(key).set(token);
        }),
      handler: () => client.piece<typeof Ledger>(space).handlers.status({ key, token }),
    };
    const call = checker.call(what, writes[kind]());
    const { state } = status;
    const mustShow = kind === "set" || kind === "update";
    if (mustShow && state.status === "ready" && state.value[key] !== token) {
      checker.atTheEnd(() => call.fate.error || checker.fail(9, `${what} does not show`));
    }
    checker.atTheEnd(() => this.#checkOutcome(call, token));
    return what;
  }

  #checkOutcome({ what, fate }: Call, token: string): void {
    const outcome = fate.error?.outcome ?? "applied";
    this.#checker.count(`status ${outcome}`);
    if (outcome === "unknown" || this.#applied.has(token) === (outcome === "applied")) return;
    this.#checker.fail(6, `${what} is wrongly reported as ${outcome}`);
  }
}
