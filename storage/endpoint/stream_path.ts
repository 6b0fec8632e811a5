/** The paths at which a GET opens an event stream. A document or an item may be named "events" too. */
export const STREAM_PATH: RegExp =
  /^\/api\/(changes\/|spaces\/[^/]+\/(changes|presence|documents\/[^/]+|subtree\/collections\/[^/]+\/(query|count)|collections\/[^/]+\/(query|count|items\/[^/]+)|pieces\/[^/]+\/outputs\/[^/]+)\/)?events$/;
