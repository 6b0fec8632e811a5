import type { DID, Level } from "../../mod.ts";
import type { Clock } from "../../protocol/async/clock.ts";
import { didOf } from "../support/keys.ts";
import { pick } from "../support/mutate.ts";
import type { Person } from "../support/world.ts";
import { type AccessChange, groupOf, isPrincipal } from "./access/lists.ts";
import { askSpaces, askWhy, watchMembers } from "./access/shown_levels.ts";
import { send } from "./events.ts";
import { watchSpace } from "./hosts.ts";
import { act, type Stage } from "./workload.ts";

const LEVELS: Level[] = ["READ", "WRITE", "WRITE", "WRITE", "OWNER"];

const KINDS = [
  ...["group", "group", "group", "name", "name", "remove", "remove", "remove", "revoke", "revoke"],
  ...["let back", "let back", "let back", "create", "create", "delete", "push", "push"],
  ...["explain", "explain", "explain", "spaces"],
];

/**
 * Makes an organisation in which Carol reaches a project through two groups, and Bob through one. Returns
 * its spaces. The first two are for the usual work, and at times the second is the root.
 */
export async function createTree({ client }: Person, random: () => number): Promise<DID[]> {
  const [bob, carol] = ["bob", "carol"].map(didOf);
  const under = (parents: DID[], grants: Record<string, Level>) =>
    client.createSpace({ parent: pick(random, parents), grants });
  const root = await client.createSpace({ grants: { [bob]: "WRITE", [carol]: "WRITE" } });
  const inner = await under([root], { [carol]: "READ" });
  const outer = await under([root, inner], { [`group:${inner}`]: "READ", [bob]: "READ" });
  const first = await under([root, outer], { [`group:${outer}`]: "WRITE" });
  if (random() < 0.25) return [first, root, inner, outer];
  const owner = pick(random, [bob, bob, `group:${first}`, `group:${inner}`]);
  return [first, await under([root, inner, first], { [owner]: "OWNER" }), root, inner, outer];
}

/** The work that reshapes trees. Its spaces, past the usual two, start empty and get only a log. */
export class Trees {
  /** The stage with all the spaces, which grow in number. */
  readonly stage: Stage;
  readonly #usual: Stage;
  readonly #clock: Clock;

  constructor(usual: Stage, spaces: DID[], clock: Clock) {
    this.#usual = usual;
    this.#clock = clock;
    this.stage = { ...usual, spaces: [...usual.spaces], hasLedgers: false };
    for (const space of usual.spaces) watchMembers(usual.checker, usual.people[2], space);
    for (const space of spaces.slice(usual.spaces.length)) this.#add(space);
  }

  /** Has someone do one thing, most often the root's owner. Returns what it was. */
  act(): string {
    const { random, checker, people, spaces } = this.stage;
    const { now } = checker.access;
    const kind = pick(random, KINDS);
    const person = pick(random, random() < 0.6 ? people.slice(0, 2) : people);
    const living = spaces.filter((space) => now.has(space));
    const anySpace = () => pick(random, living.length > 0 && random() < 0.95 ? living : spaces);
    const someone = () => pick(random, people.slice(random() < 0.1 ? 0 : 2)).did;
    const [space, level] = [anySpace(), pick(random, LEVELS)];
    const what = `client ${people.indexOf(person)} ${kind} in space ${spaces.indexOf(space)}`;
    const entries = living.flatMap((space) =>
      Object.entries(now.entriesOf(space)).map(([grantee, { level }]) => ({
        space,
        grantee,
        level,
      }))
    );
    const marks = entries.filter(({ level }) => level === "NONE");
    const others = entries.filter((it) => it.level !== "NONE" && it.grantee !== people[0].did);
    if (kind === "remove" && others.length > 0) {
      const { space, grantee } = pick(random, others);
      return this.#change(person, space, [grantee, random() < 0.3 ? "CLEAR" : null]);
    }
    if (kind === "let back" && marks.length > 0) {
      const { space, grantee } = pick(random, marks);
      return this.#change(person, space, [grantee, random() < 0.5 ? "CLEAR" : level]);
    }
    switch (kind) {
      case "revoke":
        return this.#change(person, space, [someone(), null]);
      case "name":
        return this.#change(person, space, [random() < 0.15 ? "*" : someone(), level]);
      case "push":
        return act(this.stage, { person: pick(random, people), kind, space });
      case "create": {
        const grants = { [random() < 0.6 ? `group:${anySpace()}` : someone()]: level };
        const options = random() < 0.1
          ? { grants: { [someone()]: level } }
          : { parent: space, grants };
        const creating = pick(random, people).client.createSpace(options);
        checker.call(what, creating.then((made) => this.#add(made)));
        return what;
      }
      case "delete": {
        // Little is left to do once one of the usual spaces has gone.
        const isNeeded = this.#usual.spaces.some((usual) => now.lineOf(usual).includes(space));
        if (isNeeded && random() < 0.8) return this.act();
        checker.change(what, person.client.deleteSpace(space), { person, space });
        return this.#thenWrite(person, what);
      }
      case "explain":
        checker.call(what, askWhy(checker, person, { space, principal: someone() }));
        return what;
      case "spaces":
        checker.call(what, askSpaces(checker, pick(random, people)));
        return what;
      default:
        return this.#change(person, space, [`group:${anySpace()}`, level]);
    }
  }

  /** While there are no faults, a write must be taken exactly where its writer may write. */
  probe(): void {
    const { random, checker, people, spaces } = this.stage;
    for (const space of spaces) {
      for (const person of people.slice(2)) {
        act(this.stage, { person, kind: "push", space });
        const { what, fate, asked } = checker.calls.at(-1)!;
        checker.atTheEnd(() => {
          const isRight = checker.access.between(asked.moment)
            .some((lists) => lists.allows(space, person.did, "WRITE") === !fate.error);
          if (!isRight) checker.fail(4, `${what} is ${fate.status} without faults: ${fate.error}`);
        });
      }
      const [asker, { did: principal }] = [pick(random, people), pick(random, people.slice(2))];
      checker.call("the last explanation", askWhy(checker, asker, { space, principal }));
    }
  }

  #add(space: DID): void {
    const { random, checker, people, spaces } = this.stage;
    spaces.push(space);
    // The first client watches none of them, so its revokes there must open a session first.
    for (const person of people.slice(1)) watchSpace(checker, person, space);
    watchMembers(checker, pick(random, people.slice(1)), space);
  }

  /** Makes a change by a plain call, a transaction or a handler. */
  #change(person: Person, space: DID, [grantee, given]: AccessChange): string {
    const { random, spaces } = this.stage;
    const access: AccessChange = [grantee, grantee === "*" && given === "OWNER" ? "WRITE" : given];
    const level = access[1];
    const isRemoval = !level || level === "CLEAR";
    const { hasLedgers, spaces: usual } = this.#usual;
    const until = !isRemoval && level !== "OWNER" && random() < 0.3
      ? Math.floor(this.#clock.now() + pick(random, [300, 3_000, 9_000]))
      : undefined;
    const home = pick(random, [space, space, ...usual]);
    const kind = until || random() < 0.5 ? "bare access" : "access";
    const deed = hasLedgers && usual.includes(space) && !until && random() < 0.7
      ? send(this.#usual, { person, home, kind: "access", away: home !== space, access })
      : act(this.stage, { person, kind, space, access, until });
    const who = isPrincipal(grantee)
      ? `client ${this.stage.people.findIndex(({ did }) => did === grantee)}`
      : groupOf(grantee)
      ? `group ${spaces.indexOf(groupOf(grantee)!)}`
      : grantee;
    const what = `${deed}: ${who} to ${level}${until ? ", with an end" : ""}`;
    return isRemoval ? this.#thenWrite(person, what) : what;
  }

  /** Most often follows a removal with a write that those who are removed must not get. */
  #thenWrite(person: Person, removal: string): string {
    const { random, spaces, hasLedgers } = this.#usual;
    if (random() < 0.3) return removal;
    const space = pick(random, spaces);
    const write = hasLedgers && random() < 0.5
      ? send(this.#usual, { person, home: space, kind: "push", away: random() < 0.3 })
      : act(this.#usual, { person, kind: "push", space });
    return `${removal}; ${write}`;
  }
}
