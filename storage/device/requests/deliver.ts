// Carries out a request, whichever tab has made it.
import { parentOfList } from "../../../protocol/access/grantees.ts";
import { ConnectionError, type PosternError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { UploadRequest } from "../../../protocol/threads/kept_request.ts";
import { serverCall } from "../../../protocol/wire/server_calls.ts";
import type { Replica } from "../../replica/replica.ts";
import type { StorageManager } from "../../replica/storage_manager.ts";
import type { PlacedRequest, RequestOrder } from "./request_order.ts";

/** How often an upload is tried while the socket is up and HTTP fails. */
const ATTEMPTS = 6;

export interface DeliveryContext {
  readonly storage: StorageManager;
  readonly order: RequestOrder;
}

/** Resolves with the server's answer, however long the server is out of reach. */
export async function deliver(
  { storage, order }: DeliveryContext,
  { position, request }: PlacedRequest,
  upload: (request: UploadRequest) => Promise<unknown>,
): Promise<unknown> {
  const { space } = request;
  switch (request.kind) {
    case "createSpace": {
      const parent = parentOfList(request.message.list);
      if (parent) await order.admitted(parent, position);
      // A home is made when it is first opened.
      if (parent === storage.principal) await inSpace(storage, parent, synced);
      return await storage.requestSpace(request.message);
    }
    case "acceptInvite":
      return await storage.callServer(space, serverCall("accept", { secret: request.secret }));
    case "putBlob":
      await order.admitted(space, position);
      return await inSpace(storage, space, async (replica) => {
        await replica.queue.settledBefore(position);
        const stored = await whenReachable(storage, replica, () => upload(request));
        // A handler that holds the blob reads its view, which must show it by then.
        await replica.session.synced();
        return stored;
      });
  }
}

async function whenReachable<T>(
  { client }: StorageManager,
  replica: Replica,
  attempt: () => Promise<T>,
): Promise<T> {
  const backoff = client.newBackoff();
  for (let attempts = 1;; attempts++) {
    if (attempts > 1 || !replica.live) await synced(replica);
    try {
      return await attempt();
    } catch (error) {
      const mayPass = error instanceof ConnectionError || (error as PosternError).retriable;
      if (!mayPass || attempts === ATTEMPTS) throw error;
      await new Promise<void>((resolve) => backoff.schedule(resolve));
    }
  }
}

async function inSpace<T>(
  storage: StorageManager,
  space: DID,
  job: (replica: Replica) => Promise<T>,
): Promise<T> {
  const replica = storage.open(space);
  const release = replica.hold();
  try {
    return await job(replica);
  } finally {
    release();
  }
}

async function synced({ session }: Replica): Promise<void> {
  const error = await session.synced();
  if (error) throw error;
}
