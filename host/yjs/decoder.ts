import * as Y from "yjs";

/** Up to this many bytes, a loop is faster than a call of `TextDecoder`. */
const SHORT = 24;

/** Yjs's decoder, with a shortcut for the few plain letters that most items hold. */
export class Decoder extends Y.UpdateDecoderV1 {
  override readString(): string {
    const source = this.restDecoder;
    const { arr: bytes, pos: start } = source;
    const end = start + 1 + bytes[start];
    if (!(bytes[start] <= SHORT && end <= bytes.length)) return super.readString();
    let text = "";
    for (let i = start + 1; i < end; i++) {
      if (bytes[i] > 0x7f) return super.readString();
      text += String.fromCharCode(bytes[i]);
    }
    source.pos = end;
    return text;
  }
}
