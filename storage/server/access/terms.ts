import type { Level } from "../../../protocol/access/access_list.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { Draft } from "../../../protocol/json/draft.ts";
import type { InviteTerms } from "../../../protocol/access/invites.ts";
import type { Context } from "../rounds/context.ts";
import type { Space } from "../cache/space.ts";
import { hadWritersKey } from "./home_writers.ts";

/** The key of the document, which no client can name, that holds what goes with a space's list. */
export const TERMS = "!terms";

export type Grant = { readonly level: Level; readonly until?: number };

/** When an entry's level ends. */
export type Ending = {
  readonly at: number;
  /** The lower and longer grants that it gives way to. */
  readonly then?: readonly Grant[];
  /** Before an invite named them they came in by a group or by `"*"`, and in the end they go back to that. */
  readonly rejoins?: true;
};

export type StoredInvite = InviteTerms & {
  readonly expires: number;
  readonly by: DID;
  readonly at: number;
  /** How many invites the space had had before it. */
  readonly number: number;
  readonly used: number;
  readonly accepted: Readonly<Record<string, true>>;
};

export interface Terms {
  readonly endings?: Readonly<Record<string, Ending>>;
  /** By the hash of the secret. */
  readonly invites?: Readonly<Record<string, StoredInvite>>;
  /** How many invites there have been. */
  readonly made?: number;
  /** For each principal who was revoked or lowered, `made` at that time. Earlier invites don't admit them. */
  readonly lowered?: Readonly<Record<string, number>>;
}

/** For a brief look, since later changes are made in place. */
export function termsIn({ draft }: { readonly draft: Draft }): Terms {
  return draft.peek([]) as Terms ?? {};
}

/** Loads what a change of access reads. */
export async function loadTerms({ cache }: Context, spaces: readonly Space[]): Promise<void> {
  const documents = spaces.flatMap((
    space,
  ) => [
    space.listDocument,
    cache.document(space, TERMS),
    cache.document(space, hadWritersKey(space.did)),
  ]);
  await cache.loadHeads(documents);
  await cache.loadBodies(documents);
}
