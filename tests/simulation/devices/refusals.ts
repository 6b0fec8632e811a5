import type { TestLink } from "../../support/network.ts";
import { tokensIn } from "./writes.ts";

/** Whether the server has failed a write's commit on this link. After a conflict, the write is still pending. */
export function wasRefused({ sent, received }: TestLink, token: string): boolean {
  const commit = sent.findLast(({ type, writes }) =>
    type === "commit" && tokensIn(JSON.stringify(writes ?? [])).at(-1) === token
  );
  return !!commit &&
    received.some(({ type, session, n, error }) =>
      type === "commit/failed" && session === commit.session && n === commit.n &&
      error.name !== "ConflictError"
    );
}
