// What must hold of the calls that need a level, once they have all been answered.
import type { Call, Checker } from "../checker.ts";
import type { Stage } from "../workload.ts";
import type { Lists } from "./lists.ts";

/** An answer must be right for some state of the lists between the call and the answer. */
export function checkAnswers(checker: Checker): void {
  for (const { what, fate: { status, error }, write, change, asked, answered } of checker.calls) {
    const demand = (promise: number, fault: string, holds: (lists: Lists) => boolean) => {
      if (checker.access.between(asked.moment, answered).some(holds)) return;
      checker.fail(promise, `${what} ${fault}`);
    };
    const { person, space } = change ?? write ?? {};
    if (!person || !space) continue;
    const access = change?.access;
    if (change && status === "resolved") {
      demand(2, "had no effect", (it) => access ? it.reflects(space, access) : !it.has(space));
    }
    if (error?.code === "group") {
      checker.count("group refused");
      // A root without children is not yet a tree, so it can't be its own group.
      const isAlone = (it: Lists) =>
        it.spaces.every((at) => at === space || !it.lineOf(at).includes(space)) &&
        !it.parentOf(space);
      demand(
        1,
        "was refused for a group of its tree",
        (it) => isAlone(it) || !it.mayList(space, access![0]),
      );
    }
    // A handler needs levels in more than one space.
    if (error?.code !== "level" || write?.home) continue;
    demand(
      1,
      "was refused although its caller had the level",
      (it) =>
        access && !it.mayChange(space, person.did, access, change.until) ||
        // One whose ownership will end can't give access that outlasts it.
        !!access?.[1] && !it.afterAllEnds().allows(space, person.did, "OWNER") ||
        !!write && !it.allows(space, person.did, "WRITE") ||
        !!change && !access && !it.allows(space, person.did, "OWNER"),
    );
  }
}

/** A client's revoke, clearing or deletion must land ahead of its later writes in the rest of the tree. */
export function checkRevokeOrder(stage: Stage, hasPattern: (index: number) => boolean): void {
  const { checker, checker: { access, calls }, people } = stage;
  calls.forEach((earlier, i) => {
    const { change, fate, write: own } = earlier;
    const level = change?.access?.[1];
    if (!change || fate.status !== "resolved" || (level && level !== "CLEAR")) return;
    if (own?.home && !hasPattern(people.indexOf(change.person))) return;
    const landed = batchOfRemoval(checker, earlier);
    for (const { what, write } of calls.slice(i + 1)) {
      if (write?.person !== change.person || write.space === change.space) continue;
      if (access.rootOf(write.space) !== access.rootOf(change.space)) continue;
      if (!checker.isDurable(write)) continue;
      checker.count("write behind a revoke");
      // The server may run a client's events together, and then they share a batch.
      const slack = stage.served && own?.home && write.home ? 1 : 0;
      if (landed < checker.batchOf(write) + slack) continue;
      checker.fail(2, `${what} did not wait for ${earlier.what}`);
    }
  });
}

/**
 * One that writes no token gets the benefit of the doubt: it is the first of its kind since its call. A
 * deletion stands for the removals in its batch, whose patches it replaces.
 */
function batchOfRemoval(checker: Checker, { write, change, asked }: Call): number {
  if (write) return checker.batchOf(write);
  return checker.access.removals.find(({ batch, space, grantee }) =>
    batch > asked.batch && space === change!.space && (!grantee || grantee === change!.access?.[0])
  )?.batch ?? Infinity;
}
