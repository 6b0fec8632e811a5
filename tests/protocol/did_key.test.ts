import { base58 } from "@scure/base";
import { assertEquals } from "@std/assert";
import { didOfPublicKey, publicKeyOf } from "../../protocol/identity/did.ts";
import { seededRandom } from "../support/manual_clock.ts";

Deno.test("a did:key is written and read as a base58 library does it", () => {
  const random = seededRandom(1);
  const keys = [
    new Uint8Array(32),
    new Uint8Array(32).fill(255),
    ...Array.from({ length: 200 }, () => new Uint8Array(32).map(() => random() * 256)),
  ];
  for (const key of keys) {
    const did = didOfPublicKey(key);
    assertEquals(did, `did:key:z${base58.encode(new Uint8Array([0xed, 0x01, ...key]))}`);
    assertEquals(publicKeyOf(did), key);
  }
});

Deno.test("a DID that only looks like an Ed25519 key's has no public key", () => {
  for (const digit of "1z") assertEquals(publicKeyOf(`did:key:z6Mk${digit.repeat(44)}`), undefined);
});
