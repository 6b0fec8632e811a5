// @ts-types="@types/react"
import {
  createContext,
  createElement,
  type ReactElement,
  type ReactNode,
  useContext,
  useMemo,
  useSyncExternalStore,
} from "react";
import type { Access, Members } from "../../protocol/access/access_list.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";
import { isLink, type Link } from "../../protocol/document/link.ts";
import type { PatternType } from "../../protocol/pieces/pieces.ts";
import type { Cell } from "../handles/cell.ts";
import type { CellState } from "../handles/cell_state.ts";
import type { ConnectionState } from "../live/connection_state.ts";
import type { DeviceState, FailedWrite } from "../live/device_state.ts";
import type { Live } from "../live/live.ts";
import type { AnyPattern, Piece } from "../handles/piece.ts";
import type { CellOptions } from "../writes/cell_address.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";

const ClientContext = createContext<RuntimeClient | undefined>(undefined);

/** Gives the hooks below it their client. Connect outside React: the provider owns nothing. */
export function PosternProvider(
  props: { client: RuntimeClient; children?: ReactNode },
): ReactElement {
  return createElement(ClientContext.Provider, { value: props.client }, props.children);
}

/** The provider's client. */
export function useClient(): RuntimeClient {
  const client = useContext(ClientContext);
  if (client) return client;
  throw new ValidationError("Postern's hooks need a <PosternProvider client={…}> above them", {
    code: "option",
  });
}

/** The state of any live value, such as a piece's output. Pass the same handle on each render. */
export function useLive<State>(live: Live<State>): State {
  return useSyncExternalStore(live.subscribe, () => live.state);
}

/** A document's state, and the cell to write it with. Define a `schema` outside the component. */
export function useCell<T = unknown>(
  space: string,
  id: string,
  options: CellOptions<T> = {},
): [state: CellState<T>, cell: Cell<T>] {
  const client = useClient();
  // `options.schema` is not a dependency: a schema that is made on each render would cause endless
  // renders.
  const cell = useMemo(() => client.cell(space, id, options), [client, space, id, options.scope]);
  return [useLive(cell), cell];
}

/** This principal's level in a space, `"none"`, or `undefined` while that is not known. */
export function useSpaceAccess(space: string): Access | undefined {
  const client = useClient();
  return useLive(useMemo(() => client.spaceAccess(space), [client, space]));
}

/**
 * A space's members, groups and parent, or `undefined` while they are not known and for a principal
 * who is not let in.
 */
export function useSpaceMembers(space: string): Members | undefined {
  const client = useClient();
  return useLive(useMemo(() => client.spaceMembers(space), [client, space]));
}

/** The state of the connection to the server. */
export function useConnection(): ConnectionState {
  return useLive(useClient().connection);
}

/** The state of what the client keeps on its device. */
export function useDevice(): DeviceState {
  return useLive(useClient().device);
}

/** The writes that failed after a restart or by a revoke, oldest first. */
export function useFailedWrites(): readonly FailedWrite[] {
  return useLive(useClient().failedWrites);
}

/** A piece, by its link, or by its space and id, or a space's root. Read its outputs with `useLive`. */
export function usePiece<P extends PatternType = AnyPattern>(
  where: string | Link,
  id?: string,
): Piece<P> {
  const client = useClient();
  const address = isLink(where) ? where.$link : { space: where as string, id };
  return useMemo(() => client.piece<P>(address.space, address.id), [
    client,
    address.space,
    address.id,
  ]);
}
