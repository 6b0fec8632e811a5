import type { DID, Level } from "../../mod.ts";
import { pick } from "../support/mutate.ts";
import type { Person } from "../support/world.ts";
import type { AccessChange } from "./access/lists.ts";
import type { Checker } from "./checker.ts";
import { isHandled, sendEvents, sendRemark, shares, SHARING } from "./events.ts";
import type { Entry } from "./model.ts";

export interface Stage {
  readonly random: () => number;
  readonly checker: Checker;
  readonly people: Person[];
  readonly spaces: DID[];
  /** Whether there is a ledger in each space. */
  readonly hasLedgers: boolean;
  /** Whether the server runs the ledgers. */
  readonly served: boolean;
}

const LEVELS: (Level | null)[] = [null, null, null, "READ", "WRITE", "WRITE", "WRITE", "OWNER"];

const ONLY_EVENTS = ["refuse", "peek", ...SHARING];

/** What is not left to chance. */
interface Given {
  readonly person?: Person;
  readonly kind?: string;
  readonly space?: DID;
  readonly access?: AccessChange;
  /** The end of a bare grant. */
  readonly until?: number;
}

/** Has someone do one of the things that apps do. Returns what it was. */
export function act(stage: Stage, given: Given = {}): string {
  const { random, checker, people, spaces, hasLedgers, served } = stage;
  const kind = given.kind ?? pick(random, [
    ...["push", "push", "push", "count", "count", "count", "access", "access"],
    ...["update", "bare access", "misfit", "private", "get", "retry", "synced"],
    ...hasLedgers ? ONLY_EVENTS : [],
    ...served ? ["forge", "remark", "remark"] : [],
  ]);
  // The first two are the first owner's, so that most changes of access are allowed. The third owns
  // only the second space.
  const likely = shares(kind) ? people.slice(1, 3) : people.slice(0, 2);
  const changesAccess = kind.endsWith("access") || shares(kind);
  const person = given.person ?? pick(random, changesAccess && random() < 0.8 ? likely : people);
  const { client, did: by } = person;
  const space = given.space ?? pick(random, spaces);
  const what = `client ${people.indexOf(person)} ${kind} in space ${spaces.indexOf(space)}`;
  const token = checker.newToken(space);
  const log = client.cell<Entry[]>(space, "log");
  const write = (promise: Promise<unknown>) =>
    checker.call(`${what} (${token})`, promise, { space, token, person });
  const [grantee, drawn] = given.access ?? [
    random() < 0.1 ? "*" : pick(random, people.slice(random() < 0.1 ? 0 : 2)).did,
    pick(random, LEVELS),
  ];
  const level = grantee === "*" && drawn === "OWNER" ? "WRITE" : drawn;
  const access: AccessChange = [grantee, level];
  const byEvent = hasLedgers && !given.kind && (ONLY_EVENTS.includes(kind) || random() < 0.7);
  if (byEvent && isHandled(kind)) {
    const sent = sendEvents(stage, { person, home: space, kind, access });
    if (sent.length === 1 || by === people[0].did || random() < 0.3) return sent.join("; ");
    // The sender loses the right to write while the events run.
    const lowered = act(stage, { person: people[0], kind: "access", space, access: [by, "READ"] });
    return [...sent, lowered].join("; ");
  }
  switch (kind) {
    case "remark": {
      const reader = people.find(({ did }) => checker.model(space).levelOf(did) === "READ");
      sendRemark(stage, reader ?? person, space);
      if (reader) break;
      // Readers are rare, so this makes one for a later remark.
      const access: AccessChange = [people.at(-1)!.did, "READ"];
      return `${what}; ${act(stage, { person: people[0], kind: "bare access", space, access })}`;
    }
    case "push":
      write(log.push({ token, by }));
      break;
    case "update":
      write(log.update((entries) => [...entries!, { token, by, after: entries!.length }]));
      break;
    case "forge": {
      const scope = pick(random, ["space", "user"] as const);
      write(client.transact(space, (tx) => {
        tx.cell("log").push({ token, by, forbidden: true });
        tx.cell("root", { scope }).key("forged").set(true);
      }));
      break;
    }
    case "count":
    case "misfit":
      write(client.transact(space, (tx) => {
        const saw = tx.cell<number>("counter").get()!;
        tx.cell("counter").set(saw + 1);
        tx.cell("log").push({ token, by, saw });
        // The server rejects this, after later transactions have read the rest.
        if (kind === "misfit") tx.cell("log").increment();
      }));
      break;
    case "access":
      write(client.transact(space, (tx) => {
        tx.cell("log").push({ token, by, access });
        if (level === "CLEAR") tx.clearSpaceAccess(grantee);
        else if (level) tx.grantSpaceAccess(grantee, level);
        else tx.revokeSpaceAccess(grantee);
      })).change = { person, space, access };
      break;
    case "bare access": {
      const changed = level === "CLEAR"
        ? client.clearSpaceAccess(space, grantee)
        : level
        ? client.grantSpaceAccess(space, grantee, level, { until: given.until })
        : client.revokeSpaceAccess(space, grantee);
      checker.change(what, changed, { person, space, access, until: given.until });
      break;
    }
    case "private":
      checker.call(
        what,
        client.cell(space, "own", { scope: pick(random, ["user", "session"]) }).set(`#only ${by}#`),
      );
      break;
    case "get": {
      const fresh = random() < 0.5;
      const known = fresh ? checker.acknowledgedIn(space) : 0;
      checker.call(
        what,
        log.get({ fresh }).then((value) => {
          if (value === undefined) {
            checker.fail(1, "a read of a document that exists came back empty");
          } else if (value.length < known) {
            checker.fail(6, "a fresh read missed an acknowledged write");
          }
        }),
      );
      break;
    }
    case "retry":
      checker.call(what, client.retrySpaceAccess(space));
      break;
    case "synced":
      checker.call(what, random() < 0.5 ? client.synced() : client.synced(space));
  }
  return `${what} (${token})`;
}
