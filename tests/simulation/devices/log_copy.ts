/**
 * Whether a copy that is not pending agrees with the server's log. A confirmed copy is a prefix of the
 * log. A stale one may go on with the laptop's own applied writes, in the log's order: the device adds
 * those to the copy that it has, which may lack what others wrote before them.
 */
export function agreesWithLog(
  copy: readonly string[],
  { log, isStale, isOwn }: { log: string[]; isStale: boolean; isOwn(token: string): boolean },
): boolean {
  let next = 0;
  return copy.every((token, i) => {
    const place = log.indexOf(token, next);
    next = place + 1;
    return place === i || (place > i && isStale && isOwn(token));
  });
}
