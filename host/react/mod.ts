/**
 * Hooks for React apps that render for themselves.
 *
 * @module
 */
export { AccessBoundary, type AccessBoundaryProps } from "./access_boundary.ts";
export { useCount } from "./count.ts";
export * from "./hooks.ts";
export { usePresence } from "./presence.ts";
export { type More, useQuery } from "./query.ts";
export { useResource, useRevalidateOnError } from "./resources.ts";
export * from "./sharing.ts";
