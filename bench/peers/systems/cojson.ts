import {
  type CoID,
  type CryptoProvider,
  LocalNode,
  logger,
  LogLevel,
  type Peer,
  type RawCoMap,
  type RawCoValue,
} from "cojson";
import { createWebSocketPeer } from "cojson-transport-ws";
import { WasmCrypto } from "cojson/crypto/WasmCrypto";
import { Latch } from "../../support/latch.ts";
import { sampleDocument, type Sharing, type System, type User } from "../system.ts";
import { dial, newId, type Socket } from "./peer_support.ts";

logger.setLevel(LogLevel.NONE);

/** The native provider is the faster, where its binary is installed. */
export const crypto: CryptoProvider = await import("cojson/crypto/NapiCrypto")
  .then(({ NapiCrypto }) => NapiCrypto.create())
  .catch(() => WasmCrypto.create());

/** The other end of `socket`, which has the given role. */
export function peerOn(socket: Socket, role: Peer["role"]): Peer {
  return createWebSocketPeer({
    id: newId(),
    websocket: socket as unknown as WebSocket,
    role,
    expectPings: false,
    deletePeerStateOnClose: role === "client",
  });
}

async function signUp(url: string, user: User): Promise<LocalNode> {
  const socket = dial(url, user);
  await new Promise<void>((resolve) => socket.on("open", resolve));
  const { node } = await LocalNode.withNewlyCreatedAccount({
    creationProps: { name: user },
    peers: [peerOn(socket, "server")],
    crypto,
  });
  await node.syncManager.waitForAllCoValuesSync();
  return node;
}

async function load<T extends RawCoValue>(node: LocalNode, id: CoID<T>): Promise<T> {
  const value = await node.load(id);
  if (value === "unavailable") throw new Error(`The server does not have ${id}`);
  return value;
}

async function share(url: string, { throughGroup }: { throughGroup: boolean }): Promise<Sharing> {
  const [owner, reader] = [await signUp(url, "owner"), await signUp(url, "reader")];
  const member = await load(owner, reader.expectCurrentAccountID("sharing"));
  const group = owner.createGroup();
  group.addMember(member, "reader");
  const owning = throughGroup ? owner.createGroup() : group;
  if (throughGroup) owning.extend(group);
  const map = owning.createMap<RawCoMap>(sampleDocument());
  await owner.syncManager.waitForAllCoValuesSync();

  const copy = await load(reader, map.id as CoID<RawCoMap>);
  const seen = new Latch();
  let expected: number | "denied" = 0;
  let latest = 0;
  const loaded = seen.expect(1);
  // A change to the group reaches the subscribers of the values that it owns. A removal also rotates the
  // key of each group that extends it, and so reaches theirs.
  copy.subscribe((value) => {
    if ((value.group.myRole() === "reader" ? value.get("n") : "denied") === expected) seen.count();
  });
  await loaded;
  const until = (state: typeof expected) => (expected = state, seen.expect(1));
  return {
    revoke: () => (group.removeMember(member), until("denied")),
    async edit(n) {
      map.set("n", latest = n);
      await map.core.waitForSync();
    },
    regrant: () => (group.addMember(member, "reader"), until(latest)),
    close: async () =>
      void await Promise.all([owner.gracefulShutdown(), reader.gracefulShutdown()]),
  };
}

export const system: System = {
  name: crypto instanceof WasmCrypto ? "cojson (WASM crypto)" : "cojson",
  share,
};
