// Runs one system's server, and takes the comparison's orders as lines on stdin. Every system gets
// its WebSockets from `node:http`, so that is where connections are dropped and held for all alike.
import { type IncomingMessage, Server } from "node:http";
import type { Socket } from "node:net";
import process from "node:process";
import { createInterface } from "node:readline";
import type { StartServer } from "./system.ts";

const [name, folder, port, gate] = Deno.args;
const { start }: { start: StartServer } = await import(`./systems/${name}_server.ts`);

/** The sockets of clients that connect at `/dropped`. */
const sockets = new Set<Socket>();
/** While the gate is shut, their upgrades wait here. */
let waiting: (() => void)[] | undefined = gate === "shut" ? [] : undefined;
let arrived = () => {};
let closing = false;

const { emit } = Server.prototype;
Server.prototype.emit = function (this: Server, event: string, ...args: unknown[]): boolean {
  const pass = () => Reflect.apply(emit, this, [event, ...args]);
  const [request, socket] = args as [IncomingMessage, Socket];
  if (event !== "upgrade" || !request.url?.startsWith("/dropped")) return pass();
  if (closing) return !!socket.destroy();
  sockets.add(socket.once("close", () => sockets.delete(socket)));
  if (!waiting) return pass();
  waiting.push(pass);
  arrived();
  return true;
};

let server = await start({ port: Number(port), folder });

const ORDERS: Record<string, () => unknown> = {
  drop: () => sockets.forEach((socket) => socket.destroy()),
  shut: () => void (waiting = []),
  redialed: () => waiting!.length || new Promise<void>((resolve) => arrived = resolve),
  open() {
    const held = waiting!;
    waiting = undefined;
    for (const pass of held) pass();
  },
  async restart() {
    // A redial that waited at the gate of the old server would keep it from closing.
    closing = true;
    await server.close();
    closing = false;
    server = await start({ port: server.port, folder });
  },
  bytes: () =>
    [...sockets].reduce((sum, { bytesRead, bytesWritten }) => sum + bytesRead + bytesWritten, 0),
  usage: Deno.memoryUsage,
  memory() {
    (globalThis as unknown as { gc(): void }).gc();
    return Deno.memoryUsage();
  },
};

console.log(server.port);
for await (const order of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await ORDERS[order]() ?? null));
}
Deno.exit();
