// A cursor is three short digests, which say where it is good, and then its place in the log. The place is
// encrypted, because the positions of one log would tell a tenant how much the others write.
import { Buffer } from "node:buffer";
import {
  type Cipheriv,
  createCipheriv,
  createDecipheriv,
  createHmac,
  type Decipheriv,
} from "node:crypto";
import { CursorExpiredError, quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import type { StoreFacts } from "../store/facts.ts";

/** How far a reader has come. */
export interface Place {
  readonly position: number;
  /** The log's end when the reader started. They have seen nothing that was deleted before that. */
  readonly began: number;
}

/** What a feed shows. A cursor is good only for a feed that shows the same. */
export interface Subject {
  /** Not set for the whole store. */
  readonly space?: DID;
  readonly collection?: string;
  /** The descendants that are left out because the reader is revoked there, in any order. */
  readonly hidden: readonly DID[];
}

/** A place is exactly one block, so ECB encrypts each by itself, and a page's in one call. */
const CIPHER = "aes-256-ecb";
const BLOCK = 16;
const DIGEST_LENGTH = 6;
const CURSOR = /^([\w-]{6})([\w-]{6})([\w-]{6})([\w-]{22})$/;

const REASONS = {
  old: "deletions that came after it are no longer on record",
  reset: "it is from another store, or from before a restore or the recovery of a space",
  access: "its reader was revoked in a descendant of the space, or let back into one",
};

export function cursorExpired(code: keyof typeof REASONS): CursorExpiredError {
  const message = `The cursor has expired, since ${REASONS[code]}: start again without one`;
  return new CursorExpiredError(message, { code });
}

/** Writes and reads the cursors of one feed. */
export class Cursors {
  readonly #key: Buffer;
  readonly #digests: readonly [store: string, subject: string, hidden: string];

  constructor(facts: StoreFacts, { space, collection, hidden }: Subject) {
    const derive = (...parts: unknown[]) =>
      createHmac("sha256", facts.cursorKey)
        .update(JSON.stringify(["cursor", facts.generation, ...parts])).digest();
    const digest = (...parts: unknown[]) =>
      derive(...parts).toString("base64url").slice(0, DIGEST_LENGTH);
    this.#key = derive("key", space, collection);
    this.#digests = [digest(), digest(space, collection), digest(hidden.toSorted())];
  }

  /** A cursor for each of `positions`. */
  write(positions: readonly number[], began: number): string[] {
    const places = Buffer.alloc(BLOCK * positions.length);
    positions.forEach((position, i) => {
      places.writeDoubleBE(position, BLOCK * i);
      places.writeDoubleBE(began, BLOCK * i + BLOCK / 2);
    });
    const blocks = transform(createCipheriv(CIPHER, this.#key, null), places);
    const start = this.#digests.join("");
    return positions.map((_, i) =>
      start + blocks.toString("base64url", BLOCK * i, BLOCK * (i + 1))
    );
  }

  read(cursor: string): Place {
    const [, store, subject, hidden, block] = CURSOR.exec(cursor.trim()) ?? [];
    if (!block) throw notACursor(cursor);
    if (store !== this.#digests[0]) throw cursorExpired("reset");
    if (subject !== this.#digests[1]) {
      throw new ValidationError("The cursor is from a feed of another space or collection", {
        code: "cursor",
      });
    }
    if (hidden !== this.#digests[2]) throw cursorExpired("access");
    const decipher = createDecipheriv(CIPHER, this.#key, null);
    const place = transform(decipher, Buffer.from(block, "base64url"));
    const [position, began] = [place.readDoubleBE(0), place.readDoubleBE(BLOCK / 2)];
    // A block that was changed decrypts to noise.
    if ([position, began].every((n) => Number.isSafeInteger(n) && n >= 0)) {
      return { position, began };
    }
    throw notACursor(cursor);
  }
}

function transform(cipher: Cipheriv | Decipheriv, blocks: Buffer): Buffer {
  cipher.setAutoPadding(false);
  return Buffer.concat([cipher.update(blocks), cipher.final()]);
}

function notACursor(given: string): ValidationError {
  return new ValidationError(`That is not the cursor of a change: got ${quote(given)}`, {
    code: "cursor",
  });
}
