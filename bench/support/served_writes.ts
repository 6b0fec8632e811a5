import type { Counter } from "./patterns.ts";
import { servedRig } from "./served_rig.ts";

export function once<T>(make: () => Promise<T>): () => Promise<T> {
  let made: Promise<T> | undefined;
  return () => made ??= make();
}

const senderOf = (optimistic: boolean) =>
  once(async () => {
    const client = await (await servedRig()).connect({ optimistic });
    const piece = await client.createPiece<typeof Counter>(await client.createSpace(), "counter");
    const plain = client.cell<{ n: number }>(piece.space, "plain");
    await plain.set({ n: 0 });
    return { client, piece, n: plain.key("n") };
  });
const withPatterns = senderOf(true);
export const thin = senderOf(false);

/** Each round has a new space, so that no reader uses up their allowance. */
function commenterWith(level: "READ" | "WRITE"): () => Promise<Write> {
  const connect = once(async () => (await servedRig()).connect({ optimistic: true }));
  return async () => {
    const [{ client: owner }, client] = [await withPatterns(), await connect()];
    const space = await owner.createSpace({ grants: { [client.principal]: level } });
    await owner.createPiece(space, "counter", { id: "root" });
    const { comment } = client.piece<typeof Counter>(space).handlers;
    await comment(0);
    return comment;
  };
}

/** One handler that adds an item, by who calls it. */
export const COMMENTERS: Record<string, () => Promise<Write>> = {
  "served, a writer's comment": commenterWith("WRITE"),
  "served, a reader's comment": commenterWith("READ"),
};

type Write = (n: number) => Promise<unknown>;

/** The ways to make one durable write, by name. */
export const WAYS: Record<string, () => Promise<Write>> = {
  plain: () => withPatterns().then(({ n }) => (i) => n.set(i)),
  "served, with an optimistic run": () => withPatterns().then(({ piece }) => piece.handlers.set),
  "served, on the server alone": () => thin().then(({ piece }) => piece.handlers.set),
  "served, reading what it writes": () =>
    withPatterns().then(({ piece }) => () => piece.handlers.next()),
};

export async function drive(
  write: Write,
  { total, inFlight }: { total: number; inFlight: number },
): Promise<void> {
  await Promise.all(Array.from({ length: inFlight }, async () => {
    for (let i = 0; i < total / inFlight; i++) await write(i);
  }));
}
