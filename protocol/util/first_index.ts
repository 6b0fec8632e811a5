/**
 * Binary search for the first index below `length` that passes, or `length` if none does. Every
 * index after a passing index must pass too.
 */
export function firstIndex(length: number, passes: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
