// Where an export has got to among a space's documents. The owner may not learn the keys of other
// members' documents, so a cursor holds such a key only sealed.
import { Buffer } from "node:buffer";
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";

export interface DocumentCursor {
  /** The last key that was exported. */
  readonly exported?: string;
  /** A later key, up to which there is nothing more to export. */
  readonly skipped?: string;
}

const CIPHER = "aes-256-gcm";
const [IV_BYTES, TAG_BYTES] = [12, 16];
/** Another process can't open the seal. It goes on from `exported`, and skips the same keys again. */
const KEY = randomBytes(32);

export function formatCursor({ exported = "", skipped }: DocumentCursor): string {
  if (skipped === undefined) return `d${exported}`;
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, KEY, iv);
  const sealed = [cipher.update(Buffer.from(skipped, "utf16le")), cipher.final()];
  return `s${
    Buffer.concat([iv, cipher.getAuthTag(), ...sealed]).toString("base64url")
  } ${exported}`;
}

export function parseCursor(text: string): DocumentCursor {
  const [, seal, exported] = /^s([\w-]*) (.*)$/s.exec(text) ?? [, undefined, text.slice(1)];
  return {
    exported: exported || undefined,
    skipped: seal && unseal(Buffer.from(seal, "base64url")),
  };
}

function unseal(bytes: Buffer): string | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, KEY, bytes.subarray(0, IV_BYTES));
    decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
    const opened = [decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()];
    return Buffer.concat(opened).toString("utf16le");
  } catch {
    return undefined;
  }
}
