// Where a scoped document is stored. The instance follows from the authenticated session alone, so
// no request can name another's. DIDs and session ids hold no spaces, so keys can't collide.
import type { DID } from "../identity/did.ts";
import { type DocumentName, idOf, isDocumentName, isKeyName, scopeOf } from "./document_name.ts";

/** One running client acting as one principal. With a space, it names a session. */
export interface Actor {
  readonly principal: DID;
  /** The principal and the client's id. A session's watermark is stored under this key. */
  readonly key: string;
  /**
   * Whether the actor is the serving runtime, which has no instances of its own and can name
   * anyone's.
   */
  readonly serving?: boolean;
  /** The service DID that acts for the principal, if one does. It adds no rights. */
  readonly via?: DID;
}

export function actorOf(principal: DID, clientId: string): Actor {
  return { principal, key: `${principal} ${clientId}` };
}

export function instanceKey(name: DocumentName, actor: Actor): string {
  if (actor.serving && isKeyName(name)) return idOf(name);
  switch (scopeOf(name)) {
    case "space":
      return name;
    case "user":
      return `${actor.principal} ${name}`;
    case "session":
      return sessionKeyPrefix(actor.key) + name;
  }
}

/** The name by which a principal reaches a stored document from any session, if they can reach it. */
export function nameOfKey(key: string, principal: DID): DocumentName | undefined {
  const name = key[0] === ":" ? key : key.slice(key.indexOf(" ") + 1);
  if (!isDocumentName(name) || scopeOf(name) === "session") return undefined;
  // The whole key must be the one that the principal's own request would reach.
  return instanceKey(name, actorOf(principal, "")) === key ? name : undefined;
}

/** What the keys of one session's documents start with. */
export function sessionKeyPrefix(actorKey: string): string {
  return `@${actorKey} `;
}

/** The principal whose `user` or `session` document is stored under a key, if it is one. */
export function principalOfKey(key: string): DID | undefined {
  return /^@?(did:[^ ]*) /.exec(key)?.[1] as DID | undefined;
}

/** The key of the actor whose session a stored document belongs to, if it belongs to one. */
export function sessionOfKey(key: string): string | undefined {
  return key[0] === "@" ? key.slice(1).split(" ", 2).join(" ") : undefined;
}
