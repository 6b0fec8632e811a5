const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** The text of a message from `ws`. In Deno, a `Buffer`'s own `toString` takes several times as long for a long one. */
export function messageText(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}
