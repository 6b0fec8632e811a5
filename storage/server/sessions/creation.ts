import { type Grantee, isLevel } from "../../../protocol/access/access_list.ts";
import type { CreateMessage } from "../../../protocol/wire/client_messages.ts";
import { Counts } from "../../../protocol/util/counts.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { type ErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import {
  AuthorizationError,
  overLimit,
  type PosternError,
} from "../../../protocol/errors/errors.ts";
import { genesisStatement } from "../../../protocol/identity/genesis.ts";
import { announceGrants } from "./admission.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import type { Context, Lane } from "../rounds/context.ts";
import { jsonSize, storedBytes } from "../cache/json_size.ts";
import { mayCreate } from "../access/policy.ts";
import type { Peer } from "./session.ts";
import { isSignedBy } from "../../endpoint/signature.ts";
import type { Space } from "../cache/space.ts";
import { NOT_OWNER } from "../../endpoint/refusals.ts";
import {
  interrupt,
  logStoreFailure,
  STORE_UNAVAILABLE,
  writeFailure,
} from "../rounds/store_failure.ts";
import type { DocumentChange } from "../store/store.ts";
import { type AccessList, checkGrant } from "../../../protocol/access/access_list.ts";

interface Request {
  readonly peer: Peer;
  readonly message: CreateMessage;
  readonly ticket: Ticket;
  error?: ErrorData;
}

interface NewSpace {
  readonly message: CreateMessage;
  readonly list: DocumentChange;
  readonly bytes: number;
}

/** Bounds the signatures that are checked before other work gets its turn. */
const MAX_BATCH = 256;

/** Carries out `space.create`. Repeating a request is harmless. */
export class Creation implements Lane {
  readonly #context: Context;
  readonly #holdOpens: (space: DID) => void;
  readonly #waiting: Request[] = [];
  /** How many waiting requests name each space. An open of such a space waits behind them. */
  readonly #named = new Counts<DID>();

  constructor(context: Context, holdOpens: (space: DID) => void) {
    this.#context = context;
    this.#holdOpens = holdOpens;
  }

  get hasWork(): boolean {
    return this.#waiting.length > 0;
  }

  has(space: DID): boolean {
    return this.#named.size > 0 && this.#named.get(space) > 0;
  }

  add(peer: Peer, message: CreateMessage): void {
    const request: Request = { peer, message, ticket: peer.barriers.begin() };
    const error = this.#checkClaim(message) ?? faultIn(message.list);
    if (error) return answer({ ...request, error: toErrorData(error) });
    this.#waiting.push(request);
    this.#named.add(message.space);
  }

  async run(): Promise<void> {
    const batch = this.#waiting.splice(0, MAX_BATCH);
    const made = new Map<Space, NewSpace>();
    try {
      await this.#plan(batch, made);
      if (made.size > 0) await this.#write(made);
    } catch (error) {
      logStoreFailure(this.#context, error);
      const final = made.size > 0 ? writeFailure(error) : undefined;
      if (!final) {
        for (const space of made.keys()) interrupt(this.#context, space);
      }
      for (const request of batch) {
        const space = this.#context.cache.find(request.message.space);
        if (request.error || (space && space.list !== "missing")) continue;
        request.error = final ?? STORE_UNAVAILABLE;
        this.#holdOpens(request.message.space);
      }
    }
    for (const request of batch) {
      this.#named.add(request.message.space, -1);
      answer(request);
    }
  }

  /** Only the holder of a space's key can make it, or learn by trying that it exists. */
  #checkClaim({ space, principal, list, signature = "" }: CreateMessage): PosternError | undefined {
    if (space === principal) return undefined;
    if (isSignedBy(space, genesisStatement(space, principal, list), signature)) return undefined;
    return new AuthorizationError("The first access list is not signed by the space's key", {
      code: "signature",
    });
  }

  async #plan(batch: Request[], made: Map<Space, NewSpace>): Promise<void> {
    const { cache, store, clock } = this.#context;
    await cache.loadSpaces(batch.map(({ message }) => message.space));
    const creators = [...new Set(batch.map(({ message }) => message.principal))];
    const counts = new Map((await store.countSpaces(creators)).map((n, i) => [creators[i], n]));
    for (const request of batch) {
      const { message } = request;
      const space = cache.find(message.space);
      if (!space || !this.#context.ownership.owns(space.did)) {
        request.error = NOT_OWNER;
        this.#holdOpens(message.space);
        continue;
      }
      if (space.list !== "missing" || made.has(space)) continue;
      const size = jsonSize(message.list);
      const others = isHome(message) ? 0 : counts.get(message.principal)!;
      const error = this.#checkRights(message.principal, { size, others });
      if (error) {
        request.error = toErrorData(error);
        continue;
      }
      if (!isHome(message)) counts.set(message.principal, others + 1);
      const { key } = space.listDocument;
      const list: DocumentChange = {
        space: space.did,
        key,
        version: space.nextVersion(clock.token),
        size,
        patch: [["set", [], message.list]],
      };
      made.set(space, { message, list, bytes: space.bytes + storedBytes(key, size) });
    }
  }

  #checkRights(principal: DID, cost: { size: number; others: number }): PosternError | undefined {
    const { settings } = this.#context;
    const { spacesPerCreator, documentBytes } = settings.limits;
    if (!mayCreate(settings, principal)) {
      settings.log({ event: "creation.denied", principal });
      const message = `${principal} may not create spaces on this server`;
      return new AuthorizationError(message, { code: "creator" });
    }
    if (cost.others >= spacesPerCreator) {
      return overLimit("One more space", "spacesPerCreator", spacesPerCreator);
    }
    if (cost.size > documentBytes) {
      return overLimit("The access list", "documentBytes", documentBytes);
    }
  }

  async #write(made: Map<Space, NewSpace>): Promise<void> {
    const { store, cache, settings, clock } = this.#context;
    const at = Math.floor(clock.now());
    await store.write({
      documents: [...made.values()].map(({ list }) => list),
      watermarks: [],
      access: [...made.values()].flatMap(({ message: { space, list, principal: by } }) =>
        Object.entries(list).flatMap(([grantee, level]) =>
          isLevel(level)
            ? [{ space, grantee: grantee as Grantee, level, cause: "creation" as const, by, at }]
            : []
        )
      ),
      spaces: [...made.values()].map(({ message, bytes }) => ({
        space: message.space,
        bytes,
        creator: isHome(message) ? undefined : message.principal,
      })),
    });
    for (const [space, { message, list, bytes }] of made) {
      space.bytes = bytes;
      space.changeList(list.patch);
      space.listDocument.changed(list);
      space.listDocument.loadText(JSON.stringify(message.list));
      cache.touch(space);
      // Outside `enforce` a space can have sessions before it has a list. They catch up by reopening.
      for (const session of space.sessions.values()) session.refuse(STORE_UNAVAILABLE);
      announceGrants(settings, space);
    }
  }
}

function isHome({ space, principal }: CreateMessage): boolean {
  return space === principal;
}

function answer({ peer, message, ticket, error }: Request): void {
  peer.outbox.send({ type: "space/created", space: message.space, error });
  peer.barriers.finish(ticket);
}

/** Why a first list can't be taken, if it can't. */
function faultIn(list: AccessList): unknown {
  try {
    for (const grantee in list) checkGrant(grantee, list[grantee]);
  } catch (error) {
    return error;
  }
}
