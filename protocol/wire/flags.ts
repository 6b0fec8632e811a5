import { ProtocolError } from "../errors/errors.ts";

/** What a peer declares in `hello`. An optional flag that is absent is false. */
export interface Flags {
  /** The meaning of documents, patches and versions. Both peers must have the same. */
  readonly dataModel: number;
  /** A reopened session can say which versions it holds. */
  readonly sessionHoldings?: boolean;
  /** The server tells a refused client when the access list would admit it. */
  readonly admissionNotice?: boolean;
  /** The client takes `synced/partly` from a router. */
  readonly partialSync?: boolean;
  /** The server runs the patterns: clients send events, and can't write a piece's state. */
  readonly serving?: boolean;
}

export const DATA_MODEL = 1;

/** The permanent error for a peer whose data model is not ours. */
export function dataModelMismatch(client: number, server: number): ProtocolError {
  return new ProtocolError(
    `The client has data model ${client} and the server has ${server}: upgrade the older one`,
    { code: "dataModel" },
  );
}
