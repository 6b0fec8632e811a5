// A child space must be made by the server that has its tree, and only the request's body names that.
import { Buffer } from "node:buffer";
import type { Readable } from "node:stream";
import { type DID, intendedDID } from "../../protocol/identity/did.ts";

/** How many bodies of the largest size a router has room for. Nobody has checked their tokens yet. */
export const LARGEST_BODIES = 4;
/** About what a chunk takes in memory besides its bytes. */
const CHUNK_OVERHEAD = 256;

/** JSON may write any letter of a key as an escape. */
const KEY = [..."parent"].map((letter) => {
  const hex = letter.charCodeAt(0).toString(16);
  return `(?:${letter}|\\\\u00(?:${hex}|${hex.toUpperCase()}))`;
}).join("");

/**
 * No grantee can be called "parent", so in a valid body this finds only the top level's. Parsing the body
 * instead could take many times its size in memory.
 */
const PARENT = new RegExp(`"${KEY}"\\s*:\\s*("[^"]*")`, "g");

export interface ReadAhead {
  /** What was taken from the request, which must be relayed before any rest. */
  readonly body: Buffer;
  readonly parent: DID | undefined;
}

interface Reading {
  bytes: number;
  giveUp(): void;
}

/** Reads the bodies of requests for new spaces, within one budget. When that is used up, the largest goes. */
export class BodyReader {
  readonly #readings = new Set<Reading>();
  #bytes = 0;

  /**
   * Reads a body to its end, or until it passes `max` bytes, which any server will refuse. Resolves with
   * `undefined` if it was cut short or there was no room for it. The request is left paused.
   */
  read(incoming: Readable, max: number): Promise<ReadAhead | undefined> {
    const { promise, resolve } = Promise.withResolvers<ReadAhead | undefined>();
    const chunks: Buffer[] = [];
    let size = 0;
    const end = (result?: ReadAhead) => {
      incoming.off("data", take).off("end", finish).off("close", reading.giveUp).pause();
      this.#readings.delete(reading);
      this.#bytes -= reading.bytes;
      resolve(result);
    };
    const finish = () => {
      const body = Buffer.concat(chunks);
      end({ body, parent: size > max ? undefined : parentIn(body) });
    };
    const take = (chunk: Buffer) => {
      chunks.push(chunk);
      if ((size += chunk.length) > max) return finish();
      reading.bytes += chunk.length + CHUNK_OVERHEAD;
      this.#bytes += chunk.length + CHUNK_OVERHEAD;
      while (this.#bytes > LARGEST_BODIES * max) {
        this.#readings.values().reduce((a, b) => b.bytes > a.bytes ? b : a).giveUp();
      }
    };
    const reading: Reading = { bytes: 0, giveUp: () => end() };
    this.#readings.add(reading);
    incoming.on("data", take).on("end", finish).on("close", reading.giveUp);
    return promise;
  }
}

/** Of a repeated key the last counts, as it does for the server. */
function parentIn(body: Buffer): DID | undefined {
  let last = "null";
  for (const match of body.toString("utf8").matchAll(PARENT)) last = match[1];
  try {
    return intendedDID(JSON.parse(last));
  } catch {
    // Any server will say that the body is not JSON.
    return undefined;
  }
}
