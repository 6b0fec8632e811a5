import { fromBase64Url } from "../util/base64url.ts";
import { type DID, didOfPublicKey } from "./did.ts";
import { quote, ValidationError } from "../errors/errors.ts";
import { checkRuntime, fromHex } from "../platform/platform.ts";

/** Something that can prove that it is `did`. */
export interface Signer {
  /** The `did:key` of its public key. */
  readonly did: DID;
  /** Signs with Ed25519. */
  sign(message: Uint8Array<ArrayBuffer>): Promise<Uint8Array>;
}

/** What precedes the 32-byte seed in an Ed25519 key's PKCS #8 encoding (RFC 8410). */
const PKCS8_PREFIX = "302e020100300506032b657004220420";

/** An Ed25519 key and its `did:key`. The key can sign, and can't be read back. */
export class Identity implements Signer {
  /** The principal that this key stands for. */
  readonly did: DID;
  /** Non-extractable. It can be posted to a worker, or kept in IndexedDB. */
  readonly privateKey: CryptoKey;

  /** Puts an identity together again from its two fields. */
  constructor({ did, privateKey }: { did: DID; privateKey: CryptoKey }) {
    this.did = did;
    this.privateKey = privateKey;
  }

  /** A new random identity. */
  static async generate(): Promise<Identity> {
    checkRuntime();
    const pair = await crypto.subtle.generateKey("Ed25519", false, ["sign"]) as CryptoKeyPair;
    const publicKey = new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey));
    return new Identity({ did: didOfPublicKey(publicKey), privateKey: pair.privateKey });
  }

  /** The identity that 32 secret bytes determine. */
  static async fromSeed(seed: Uint8Array): Promise<Identity> {
    checkRuntime();
    if (!(seed instanceof Uint8Array) || seed.length !== 32) {
      // A seed is a secret, so the message describes it without showing it.
      const got = seed instanceof Uint8Array ? `${seed.length} bytes` : quote(Object(seed));
      throw new ValidationError(`A seed must be a Uint8Array of 32 bytes: got ${got}`, {
        code: "seed",
      });
    }
    const pkcs8 = new Uint8Array([...fromHex(PKCS8_PREFIX), ...seed]);
    const load = (extractable: boolean) =>
      crypto.subtle.importKey("pkcs8", pkcs8, "Ed25519", extractable, ["sign"]);
    const { x } = await crypto.subtle.exportKey("jwk", await load(true));
    const did = didOfPublicKey(fromBase64Url(x!));
    return new Identity({ did, privateKey: await load(false) });
  }

  /** The Ed25519 signature of `message`. */
  async sign(message: Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
    return new Uint8Array(await crypto.subtle.sign("Ed25519", this.privateKey, message));
  }
}
