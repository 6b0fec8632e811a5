/** The first key past all that start with `prefix`, or `undefined` if there is none. */
export function prefixEnd(prefix: string): string | undefined {
  let length = prefix.length;
  while (prefix[length - 1] === "\uffff") length--;
  if (length === 0) return undefined;
  return prefix.slice(0, length - 1) + String.fromCharCode(prefix.charCodeAt(length - 1) + 1);
}
