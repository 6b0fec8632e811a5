import { Duplex } from "node:stream";
import Backend from "sharedb";
import type { StartServer, User } from "../system.ts";
import { AccessLists, listen, type Socket } from "./peer_support.ts";

/** What each middleware is given, beside the agent. ShareDB ships no types. */
interface Contexts {
  connect: { req: User };
  receive: { data: { a: string; d?: string; b?: string[] | Record<string, number> } };
  readSnapshots: { snapshots: { id: string }[] };
  op: { id: string };
  apply: { id: string; op: { create?: unknown } };
}

type Allows<K extends keyof Contexts> = (user: User, context: Contexts[K]) => boolean;
type Agent = { custom: { user: User } };
type Next = (error?: string) => void;

/** ShareDB takes a stream of objects, and leaves the socket to the app. */
function objectStream(socket: Socket): Duplex {
  const stream = new Duplex({
    objectMode: true,
    read() {},
    write(message, _encoding, done) {
      socket.send(JSON.stringify(message));
      done();
    },
  });
  socket.on("message", (data) => stream.push(JSON.parse(data.toString())));
  socket.on("close", () => stream.destroy());
  return stream.on("finish", () => socket.close());
}

/** The default backend: the database and the pub/sub are both in memory. */
export const start: StartServer = ({ port }) => {
  const backend = new Backend();
  const access = new AccessLists();
  const guard = <K extends keyof Contexts>(action: K, allows: Allows<K>): void =>
    backend.use(action, (context: Contexts[K] & { agent: Agent }, next: Next) => {
      next(allows(context.agent.custom.user, context) ? undefined : "Access denied");
    });

  backend.use("connect", ({ agent, req }: Contexts["connect"] & { agent: Agent }, next: Next) => {
    agent.custom.user = req;
    next();
  });
  // Resubscribing from a known version reads no snapshot, so only this check sees it.
  guard("receive", (user, { data: { a: action, d: id, b: bulk = [] } }) => {
    if (action === "s") return access.mayRead(user, id!);
    if (action !== "bs") return true;
    return (Array.isArray(bulk) ? bulk : Object.keys(bulk)).every((id) => access.mayRead(user, id));
  });
  guard("readSnapshots", (user, { snapshots }) => {
    return snapshots.every(({ id }) => access.mayRead(user, id));
  });
  // Without this, a subscriber would go on getting changes after losing access.
  guard("op", (user, { id }) => access.mayRead(user, id));
  guard("apply", (user, { id, op }) => {
    if (op.create) access.claim(user, id);
    return access.mayWrite(user, id);
  });

  return listen(port, (socket, user) => backend.listen(objectStream(socket), user));
};
