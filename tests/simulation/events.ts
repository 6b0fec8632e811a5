import type { DID } from "../../mod.ts";
import { didOf } from "../support/keys.ts";
import { pick } from "../support/mutate.ts";
import type { Person } from "../support/world.ts";
import type { Call, Checker } from "./checker.ts";
import type { Ledger, Order } from "./ledger.ts";
import type { Stage } from "./workload.ts";

/** The handlers that write their own space, after they have let a guest into the other. */
export const SHARING = ["share", "share misfit", "share access"] as const;
const HANDLERS = [
  ...["push", "count", "misfit", "access", "private", "refuse", "peek"] as const,
  ...SHARING,
] as const;
type Handler = typeof HANDLERS[number];

export const isHandled = (kind: string): kind is Handler => HANDLERS.includes(kind as never);
export const shares = (kind: string) => SHARING.includes(kind as never);

interface Event extends Pick<Order, "access"> {
  readonly person: Person;
  readonly home: DID;
  readonly kind: Handler;
  /** Whether it is for the other space's documents. */
  readonly away: boolean;
}

/** Calls a handler of a ledger. Returns what was done. */
export function send({ checker, people, spaces }: Stage, event: Event): string {
  const { person, home, kind, away, access } = event;
  const other = spaces.find((space) => space !== home)!;
  const space = away ? other : home;
  const token = checker.newToken(space);
  const who = people.indexOf(person);
  const what = `client ${who} ${kind} event in space ${spaces.indexOf(home)}` +
    `${away ? ", for the other" : ""} (${token})`;
  const { handlers } = person.client.piece<typeof Ledger>(home);
  const guest = shares(kind) ? didOf(`guest ${token}`) : undefined;
  const order = { token, away, ...access && { access }, ...guest && { guest } };
  const call: Promise<unknown> = handlers[kind](order);
  const write = { space, token, person, home, away, shared: guest && other };
  checker.count(away ? "event for another space" : "event");
  const followed = checker.call(what, call, kind === "peek" ? undefined : write);
  if (kind.endsWith("access")) followed.change = { person, space, access };
  if (guest) checkGuest(checker, followed, { space: other, guest });
  call.then((result) => {
    if (kind === "count") checker.returned(space, token, result);
    if (kind === "private") checker.once(`${person.did}'s own count ${result} in ${space}`);
  }, () => {});
  return what;
}

/** The outcome of a call must tell whether it let `guest`, whom no other call names, into `space`. */
function checkGuest(
  checker: Checker,
  { what, fate }: Call,
  { space, guest }: Record<"space" | "guest", DID>,
): void {
  checker.atTheEnd(() => {
    const { outcome = "applied", changed } = fate.error ?? {};
    const isIn = checker.model(space).hasListed(guest);
    const isToldIn = outcome === "applied" || `${changed}` === space;
    const isRight = outcome === "unknown"
      ? isIn || !changed
      : isIn === isToldIn && (outcome === "partial") === !!changed;
    if (!isRight) checker.fail(6, `${what} is ${outcome}, and its guest is ${isIn ? "in" : "out"}`);
  });
}

/** Calls the handler that readers may call too. Its outcome must tell whether it was stored. */
export function sendRemark({ checker }: Stage, person: Person, space: DID): void {
  const token = checker.newUnloggedToken(space);
  const model = checker.model(space);
  const isReader = model.levelOf(person.did) === "READ";
  const call = person.client.piece<typeof Ledger>(space).handlers.remark(token);
  const { fate } = checker.call(`the remark ${token}`, call);
  checker.atTheEnd(() => {
    const { outcome = "applied" } = fate.error ?? {};
    if (isReader && outcome === "applied") checker.count("reader's remark");
    if (outcome === "unknown" || model.remarks.has(token) === (outcome === "applied")) return;
    checker.fail(6, `the remark ${token} is ${outcome}, and the store says otherwise`);
  });
}

/** Sends an event, and at times more behind it, which the runtime may run together. */
export function sendEvents(stage: Stage, first: Omit<Event, "away">): string[] {
  const { random } = stage;
  const more = random() < 0.25 ? 3 : 0;
  const kinds = Array.from({ length: more }, () => pick<Handler>(random, ["push", "count"]));
  const odds = pick(random, [0, 0.5]);
  return [first.kind, ...kinds]
    .map((kind) =>
      send(stage, { ...first, kind, away: kind !== "private" && !shares(kind) && random() < odds })
    );
}

/** While there are no faults, an event of anyone who may write must take effect. */
export function probe(stage: Stage): void {
  const { checker, people, spaces } = stage;
  for (const home of spaces) {
    for (const person of people) {
      if (!["WRITE", "OWNER"].includes(checker.model(home).levelOf(person.did))) continue;
      send(stage, { person, home, kind: "count", away: false });
      const call = checker.calls.at(-1)!;
      checker.atTheEnd(() => {
        const { fate, asked, answered } = call;
        // A slow event can still be under way when the work that follows takes its sender's access.
        const hadAccess = checker.access.between(asked.moment, answered)
          .every((lists) => lists.allows(home, person.did, "WRITE"));
        if (fate.error && hadAccess) {
          checker.fail(7, `an event without faults failed with ${fate.error}`);
        }
      });
    }
  }
}
