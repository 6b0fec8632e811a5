import { baseUrl } from "../input/socket_url.ts";

/** What a key signs for a server that it reaches without a network. No URL has this host. */
export const IN_PROCESS = "(in process)";

export const MAX_HOST_LENGTH = 1024;

/**
 * The host that a key signs when it dials `url`: the name in lower case, then the port unless it is
 * 80 or 443, then the path prefix. Two servers behind one name differ in their port or their prefix.
 */
export function hostOf(url: string | URL): string {
  const { hostname, port, pathname } = new URL(baseUrl(url));
  const isDefault = ["", "80", "443"].includes(port);
  return `${hostname}${isDefault ? "" : `:${port}`}${pathname === "/" ? "" : pathname}`;
}
