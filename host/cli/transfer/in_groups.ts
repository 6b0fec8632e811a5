/** How many requests are unanswered at a time. */
const IN_FLIGHT = 200;

/** Runs `job` for each item, many at a time. It rejects only once those under way have ended. */
export async function inGroups<Item, Result>(
  items: readonly Item[],
  job: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += IN_FLIGHT) {
    const running = items.slice(start, start + IN_FLIGHT).map(job);
    await Promise.allSettled(running);
    results.push(...await Promise.all(running));
  }
  return results;
}
