/** Whether a `store` option names a PostgreSQL database, as opposed to a file. */
export function isPostgresUrl(store: string): boolean {
  return /^\s*postgres(ql)?:\/\//i.test(store);
}

/** Whether text is a URL or a connection string, even a mistyped one. No message may show it. */
export function mayHoldPassword(text: string): boolean {
  return /(^|[\s"'=:])postgres(ql)?:|\w\w:\/\/|\/\/[^/]*:.*@|(^|[\s;?&])password\s*=/is.test(text);
}
