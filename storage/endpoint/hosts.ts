import { quote, ValidationError } from "../../protocol/errors/errors.ts";
import { hostOf, IN_PROCESS } from "../../protocol/identity/host.ts";
import { isLoopback } from "./origins.ts";

/** The hosts that a server or a router answers to, as `hostOf` writes them. A port may be `*`. */
export type Hosts = readonly string[];

/** The hosts of a server that does not listen. */
export const NOT_LISTENING: Hosts = [IN_PROCESS];

/** Splits a host into its name, its port and its path prefix. */
const PARTS = /^(\[[^\]]*\]|[^:/]*)(?::([^/]*))?(.*)$/s;

function parseHost(given: unknown): string {
  const text = typeof given === "string" ? given.trim().replace(/^(http|ws)s?:\/\//i, "") : "";
  const [, name, port, prefix] = PARTS.exec(text)!;
  const url = URL.parse(`http://${port === "*" ? name + prefix : text}`);
  if (name && port !== "" && url && !/[*@?#,\s]/.test(name + prefix) && !url.username) {
    return port === "*" ? hostOf(url).replace(PARTS, "$1:*$3") : hostOf(url);
  }
  // What follows a "?" or precedes an "@" may be a secret.
  const shown = typeof given === "string" ? given.replace(/\?.*|[^/]*@/gs, "") : given;
  throw new ValidationError(
    `A host looks like "sync.example", "[::1]:8787" or "app.example/sync": got ${quote(shown)}`,
    { code: "option" },
  );
}

/** Reads the `hosts` option, in which an entry is a URL with or without its scheme. */
export function parseHosts(given: unknown): Hosts | undefined {
  if (given === undefined) return undefined;
  if (Array.isArray(given) && given.length > 0) return given.map(parseHost);
  throw new ValidationError(`hosts must list at least one host: got ${quote(given)}`, {
    code: "option",
  });
}

/** The default hosts of what listens at `url`: that address, and loopback's names if it is there. */
export function ownHosts(url: string): Hosts {
  const { hostname, port } = new URL(url);
  const isOnLoopback = isLoopback(hostname) || ["0.0.0.0", "[::]"].includes(hostname);
  const names = new Set([hostname, ...isOnLoopback ? ["localhost", "127.0.0.1", "[::1]"] : []]);
  return [...names].map((name) => hostOf(`http://${name}:${port}`));
}

/** Why a signature for `host` is not meant for whoever has `hosts`, if it is not. */
export function hostMismatch(hosts: Hosts, host: unknown): string | undefined {
  if (typeof host !== "string") {
    return "The signature does not name the host that was dialed: upgrade the client or the router";
  }
  if (hosts.includes(host) || hosts.includes(host.replace(PARTS, "$1:*$3"))) return undefined;
  return `The key signed for the host ${JSON.stringify(host)}, which this server does not answer ` +
    "to. If that is one of its own addresses, add it to hosts (--host) on the server, or on the " +
    "router if there is one. If it is not, whoever has that address is relaying the sign-in";
}
