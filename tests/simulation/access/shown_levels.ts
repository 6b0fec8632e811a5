// Holds what clients are told about access to the states that the lists have been in.
import { AuthorizationError, type DID, type SpaceEntry } from "../../../mod.ts";
import type { Person } from "../../support/world.ts";
import type { Checker } from "../checker.ts";
import { explains, mayAsk } from "./explanations.ts";
import type { Lists } from "./lists.ts";

const textOf = (entries: readonly SpaceEntry[]) =>
  JSON.stringify(entries.map(({ space, level, parent }) => ({ space, level, parent })));

/** Returns a check that each value is what `expected` gives for a state, and that the states never go back. */
function inOrder(checker: Checker, what: string, expected: (lists: Lists) => string) {
  let reached = checker.access.moment;
  return (shown: string) => {
    const passed = checker.access.between(reached).findIndex((lists) => expected(lists) === shown);
    if (passed >= 0) return void (reached += passed);
    const wasEarlier = checker.access.states.some((lists) => expected(lists) === shown);
    checker.fail(3, `${what} ${wasEarlier ? "went back" : "shows what never was"}`);
  };
}

/** Follows `spaceAccess`. */
export function watchLevel(checker: Checker, { client, did }: Person, space: DID): void {
  const level = client.spaceAccess(space);
  const check = inOrder(checker, "a live level", (lists) => lists.levelOf(space, did));
  level.subscribe((state) => {
    if (state && client.connection.state.status !== "closed") check(state.toUpperCase());
  });
  checker.atTheEnd(() => {
    if (level.state?.toUpperCase() === checker.access.now.levelOf(space, did)) return;
    checker.fail(3, "a live level is wrong");
  });
}

/** Follows `spaces()`. */
export function watchSpaces(checker: Checker, { client, did }: Person): void {
  const spaces = client.spaces();
  const check = inOrder(checker, "a list of spaces", (lists) => lists.spacesOf(did));
  spaces.subscribe((state) => state.status === "ready" && check(textOf(state.value)));
  checker.atTheEnd(() => {
    const { state } = spaces;
    if (state.status === "ready" && textOf(state.value) === checker.access.now.spacesOf(did)) {
      return;
    }
    checker.fail(6, `a list of spaces is ${state.status} and does not agree`);
  });
}

/** Follows `spaceMembers`. */
export function watchMembers(checker: Checker, { client, did }: Person, space: DID): void {
  const members = client.spaceMembers(space);
  members.subscribe(() => {});
  checker.atTheEnd(() => {
    const { now } = checker.access;
    const { principals = {}, groups = {}, anyone, parent } = members.state ?? {};
    const shown = [
      ...Object.entries(principals),
      ...Object.entries(groups).map(([group, level]) => [`group:${group}`, level]),
      ...anyone ? [["*", anyone]] : [],
    ];
    const listed = Object.entries(now.entriesOf(space))
      .filter(([grantee]) => !now.isRevoked(space, grantee))
      .map(([grantee, { level }]) => [grantee, level]);
    const agrees = now.allows(space, did, "READ")
      ? `${shown.sort()}` === `${listed.sort()}` && parent === now.parentOf(space)
      : !members.state;
    if (!agrees) checker.fail(3, "a live list of members is wrong");
  });
}

/** Asks for a person's spaces, which must be at least as new as the call. */
export async function askSpaces(checker: Checker, { client, did }: Person): Promise<void> {
  const from = checker.access.moment;
  const shown = textOf(await client.spaces().get());
  if (checker.access.between(from).some((lists) => lists.spacesOf(did) === shown)) return;
  checker.fail(6, "a list of spaces is older than the call that asked for it");
}

/** Asks why a principal has their level. The answer or the refusal must be at least as new as the call. */
export async function askWhy(
  checker: Checker,
  { client, did: asker }: Person,
  about: { space: DID; principal: DID },
): Promise<void> {
  const [from, question] = [checker.access.moment, { ...about, asker }];
  const held = (test: (lists: Lists) => boolean) => checker.access.between(from).some(test);
  try {
    const answer = await client.explainAccess(about.space, about.principal);
    checker.count(`explained ${answer.reason ?? "to a member"}`);
    if (answer.entries.length > 2) checker.count("explained a nested group");
    if (held((lists) => explains(lists, question, answer))) return;
    checker.fail(3, `an explanation is wrong: ${JSON.stringify(answer)}`);
  } catch (error) {
    if (error instanceof AuthorizationError && !held((lists) => !mayAsk(lists, question))) {
      checker.fail(1, "an explanation was refused to one who may ask");
    }
    throw error;
  }
}
