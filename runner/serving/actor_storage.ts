import type { AccessList } from "../../protocol/access/access_list.ts";
import type { Clock } from "../../protocol/async/clock.ts";
import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import type { Commit, Read, Write } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import {
  type DocumentName,
  idOf,
  isSessionName,
  isViewName,
  scopeOf,
  viewName,
} from "../../protocol/document/document_name.ts";
import { type AuthorizationError, ValidationError } from "../../protocol/errors/errors.ts";
import { type Actor, instanceKey } from "../../protocol/document/instance_key.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import { collectionOfView } from "../../protocol/query/query_name.ts";
import type { Crash, ServingSettings } from "../../protocol/threads/serving_messages.ts";
import type { ServerCall } from "../../protocol/wire/server_calls.ts";
import type { StorageManager } from "../../storage/replica/storage_manager.ts";
import type { ListLengths } from "../documents/list_lengths.ts";
import type { RunnerStorage } from "../documents/runner_storage.ts";
import { ActorSpace } from "./actor_space.ts";
import type { Offences } from "./offences.ts";
import type { ResidentDocuments } from "./resident_documents.ts";
import type { TimeShare } from "./time_share.ts";

/** What the runtimes of all actors share. */
export interface Shared {
  /** Shows effects that are not durable yet, so that one event can follow another without a wait. */
  readonly eager: StorageManager;
  /** Never written through, so it shows only what has been committed. */
  readonly confirmed: StorageManager;
  readonly settings: ServingSettings;
  readonly patterns: readonly PatternType[];
  readonly clock: Clock;
  readonly time: TimeShare;
  readonly offences: Offences;
  readonly listLengths: ListLengths;
  readonly resident: ResidentDocuments;
  readonly reportCrash: (crash: Crash) => void;
}

interface Acting {
  readonly actor: Actor;
  /** The space to which the server has admitted the actor. */
  readonly admittedTo: DID;
  /**
   * What the storage is for. Only "events" sees effects that are not durable yet. An "output" is
   * sent to a watcher, and may read no other space.
   */
  readonly purpose: "events" | "allocation" | "output";
}

/**
 * The server's replicas as one actor sees them: with the actor's own instances of scoped documents,
 * and only in spaces that admit the actor.
 */
export class ActorStorage implements RunnerStorage {
  readonly principal: DID;
  readonly viewer: string;
  readonly speculates = false;
  readonly serves = true;
  /** Whether no access list binds the actor. */
  readonly isUnrestricted: boolean;
  readonly #shared: Shared;
  readonly #acting: Acting;
  readonly #spaces = new Map<DID, ActorSpace>();
  /** The `session` documents that the actor is known to have, by their spaces. */
  readonly #sessionDocuments = new Map<DID, Set<DocumentName>>();
  readonly #accessListeners = new Listeners<[DID, AuthorizationError | undefined]>();

  constructor(shared: Shared, acting: Acting) {
    this.#shared = shared;
    this.#acting = acting;
    this.principal = acting.actor.principal;
    this.viewer = acting.actor.key;
    const { enforces, serviceDids } = shared.settings;
    this.isUnrestricted = !enforces || serviceDids.includes(this.principal);
  }

  open(did: DID): ActorSpace {
    let space = this.#spaces.get(did);
    if (space) return space;
    const { eager, confirmed } = this.#shared;
    const { admittedTo, purpose } = this.#acting;
    if (did === this.principal && did !== admittedTo && purpose !== "output") {
      // If the creation fails, the home space has no access list, and so is denied.
      eager.createHomeOf(did).catch(() => {});
    }
    space = new ActorSpace(
      (did === admittedTo && purpose === "events" ? eager : confirmed).open(did),
      this.#qualify,
    );
    this.#spaces.set(did, space);
    if (did !== admittedTo && purpose === "output") space.withhold(elsewhere());
    else if (
      did !== admittedTo && !this.isUnrestricted
    ) {
      space.guard(this.principal, (denial) => this.#accessListeners.emit(did, denial));
    }
    return space;
  }

  /** Another actor may have loaded what this one needs, so every space counts as open. */
  find(did: DID): ActorSpace {
    return this.open(did);
  }

  commit(space: DID, commit: Commit): Promise<Json | undefined> {
    const { writes, creates, answers } = commit;
    const qualify = this.#qualify;
    for (const [name] of writes) this.#noteStored(space, name);
    return this.#shared.eager.commit(space, {
      // A read takes its name from the replica's copy, so the names in `reads` are already qualified.
      ...commit,
      writes: writes.map(([name, patch]) => [qualify(name), patch]),
      creates: creates?.map(qualify),
      // A commit that answers an event needs no `as`: the server knows who sent the event.
      as: answers ? undefined : this.principal,
      via: this.#acting.actor.via,
    });
  }

  callServer(space: DID, call: ServerCall): Promise<unknown> {
    return this.#shared.confirmed.callServer(space, call, this.principal);
  }

  newSpaceKey(): Promise<Signer> {
    return this.#shared.eager.newSpaceKey();
  }

  createSpace(list: AccessList, key: Signer): Promise<DID> {
    return this.#shared.eager.createSpace(list, key, this.#acting.actor);
  }

  /** One of the actor's own documents, as it is committed, whatever the space's list says. */
  async record(space: DID, name: DocumentName): Promise<{ value: Json | undefined; read: Read }> {
    const replica = this.#shared.confirmed.open(space);
    const key = this.#qualify(name);
    const stop = replica.observe(key, () => {});
    const value = await replica.sync(key);
    const version = replica.find(key)!.version ?? null;
    stop();
    if (value !== undefined) this.#noteStored(space, name);
    return { value, read: [key, version] };
  }

  /** Deletes the actor's `session` documents, without waiting for the answer. */
  deleteSessionDocuments(): void {
    for (const [space, names] of this.#sessionDocuments) {
      const writes = [...names].map((name): Write => [name, [["delete", []]]]);
      // If that fails, as after a revoke, they expire as any session's documents do.
      this.commit(space, { writes, needs: "READ" }).catch(() => {});
    }
  }

  async synced(): Promise<void> {
    await this.catchUp([...this.#spaces.keys()]);
  }

  /** Resolves when the copies of `spaces` show what is committed now. */
  catchUp(spaces: readonly DID[]): Promise<unknown> {
    return Promise.all(spaces.map((space) => this.#shared.confirmed.client.barrier(space)));
  }

  authorizationError(space: DID): AuthorizationError | undefined {
    return this.#spaces.get(space)?.denial;
  }

  spaceAccessError(space: DID): AuthorizationError | undefined {
    return this.authorizationError(space);
  }

  subscribeSpaceAccessChange(
    listener: (space: DID, denial: AuthorizationError | undefined) => void,
  ): Stop {
    return this.#accessListeners.add(listener);
  }

  /** How many spaces are open. */
  get size(): number {
    return this.#spaces.size;
  }

  /** Closes every space. A space that is needed later is opened again. */
  close(): void {
    for (const space of this.#spaces.values()) space.close();
    this.#spaces.clear();
  }

  #noteStored(space: DID, name: DocumentName): void {
    if (!isSessionName(name)) return;
    this.#sessionDocuments.set(space, (this.#sessionDocuments.get(space) ?? new Set()).add(name));
  }

  readonly #qualify = (name: DocumentName): DocumentName => {
    if (!isViewName(name)) {
      return scopeOf(name) === "space" ? name : `key:${instanceKey(name, this.#acting.actor)}`;
    }
    if (!collectionOfView(name)) return name;
    const [kind, collection, query] = JSON.parse(idOf(name));
    return viewName(kind, this.#qualify(collection), query);
  };
}

function elsewhere(): ValidationError {
  const message =
    "This value reads another space, so the server does not derive it: give the client's worker the pattern";
  return new ValidationError(message, { code: "elsewhere" });
}
