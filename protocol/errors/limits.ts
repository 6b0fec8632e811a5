/** Levels of arrays and objects in a document. */
export const MAX_NESTING = 256;
/** Characters in a document's id. */
export const MAX_ID_LENGTH = 1024;
/** Characters in the name of a view, such as a query. */
export const MAX_VIEW_LENGTH = 16_384;

/** Characters of JSON in one peer's presence value. */
export const MAX_PRESENCE_LENGTH = 4_096;

/** Characters in a login's token. */
export const MAX_TOKEN_LENGTH = 16_384;

/** Characters in a DID. */
export const MAX_DID_LENGTH = 256;
/** Handler calls in one event of a sender who lacks WRITE. */
export const MAX_READER_CALLS = 16;
/** Writes that one client may have unanswered. */
export const MAX_PENDING_WRITES = 250_000;

/** The limits that a server can be given. Passing one gives a `LimitError` whose `code` names it. */
export interface Limits {
  /** Characters of JSON in one frame from a client, and so in one commit. */
  readonly frameSize: number;
  /** Bytes of JSON in one document. */
  readonly documentBytes: number;
  /** Bytes in all the documents and blobs of one space. */
  readonly spaceBytes: number;
  /** Bytes in the `user` and `session` documents that one principal with READ keeps in one space. */
  readonly personalBytesPerReader: number;
  /** Bytes a day that handlers may add to one space for one principal who lacks WRITE there. */
  readonly readerBytesPerDay: number;
  /** Bytes in one blob. */
  readonly blobBytes: number;
  /** Bytes in the blobs that one principal has uploaded to one space as a reader. */
  readonly readerBlobBytes: number;
  /** Event streams, uploads and downloads that one principal may have open. */
  readonly transfersPerPrincipal: number;
  /** Spaces that one principal may create, not counting their home space. */
  readonly spacesPerCreator: number;
  /** Spaces in one tree, which is a root and its descendants. */
  readonly spacesPerTree: number;
  /** Ancestors that a space may have. */
  readonly treeDepth: number;
  /** Entries in all the access lists of one tree. */
  readonly entriesPerTree: number;
  /** Deletions that the change feed remembers for one tree. Past it the oldest are forgotten, and nothing is refused. */
  readonly tombstonesPerTree: number;
  /** Group entries in one access list. */
  readonly groupsPerList: number;
  /** Spaces of one tree that are used as groups, plus the group entries on their own lists. */
  readonly groupsPerTree: number;
  /** Spaces that one connection may have open or be refused. */
  readonly spacesPerConnection: number;
  /** Documents that one connection may watch. */
  readonly watchesPerConnection: number;
  /** Queries, and outputs that the server derives, that one connection may have open. */
  readonly queriesPerConnection: number;
  /** Bytes of JSON in one page of a query. */
  readonly queryBytes: number;
  /** Bytes of JSON in the pages of all of one connection's open queries. */
  readonly openQueryBytes: number;
  /** Bytes of memory that all open queries may take. It is never more than a quarter of the heap. */
  readonly queryMemory: number;
  /** Bytes of memory that the indexes of all searches may take. It is never more than an eighth of the heap. */
  readonly searchMemory: number;
  /** Bytes of memory that the access lists of all trees in use may take. It is never more than a quarter of the heap. */
  readonly treeMemory: number;
  /** Clients that may watch one room of presence. */
  readonly peersPerRoom: number;
  /** Keys that one connection may authenticate. */
  readonly keysPerConnection: number;
  /** Connections, in all, that have not authenticated yet. */
  readonly unauthenticatedConnections: number;
  /** Opens, watches, commits and other requests a second on one connection. */
  readonly requestsPerSecond: number;
  /** Bytes waiting to go to a client, past which it is disconnected. */
  readonly backlogBytes: number;
}

const MIB = 2 ** 20;

export const DEFAULT_LIMITS: Limits = {
  frameSize: 16 * MIB,
  documentBytes: 8 * MIB,
  spaceBytes: 4096 * MIB,
  personalBytesPerReader: MIB / 4,
  readerBytesPerDay: MIB,
  blobBytes: 256 * MIB,
  readerBlobBytes: 64 * MIB,
  transfersPerPrincipal: 256,
  spacesPerCreator: 100_000,
  spacesPerTree: 25_000,
  treeDepth: 32,
  entriesPerTree: 250_000,
  tombstonesPerTree: 1_000_000,
  groupsPerList: 1_000,
  groupsPerTree: 20_000,
  spacesPerConnection: 50_000,
  watchesPerConnection: 250_000,
  queriesPerConnection: 4_000,
  queryBytes: 16 * MIB,
  openQueryBytes: 64 * MIB,
  queryMemory: 1024 * MIB,
  searchMemory: 1024 * MIB,
  treeMemory: 1024 * MIB,
  peersPerRoom: 1_000,
  keysPerConnection: 64,
  unauthenticatedConnections: 2_000,
  requestsPerSecond: 500_000,
  backlogBytes: 64 * MIB,
};

/** The smallest `frameSize` allowed: room for any one request other than a large commit. */
export const MIN_FRAME_SIZE = 65_536;
