import { assertEquals } from "@std/assert";
import { nameOfKey } from "../../protocol/document/instance_key.ts";

Deno.test("a stored key has a name only for a principal whose own request would reach it", () => {
  const names = {
    ":note": ":note",
    "did:x:ann user:a b": "user:a b",
    ":did:x:ann user:note": ":did:x:ann user:note",
    "did:x:anne user:note": undefined,
    "did:x:bob user:did:x:ann user:note": undefined,
    "@did:x:ann c1 session:note": undefined,
    "!private user:note": undefined,
    "!private :note": undefined,
    "!terms": undefined,
  };
  for (const [key, name] of Object.entries(names)) {
    assertEquals(nameOfKey(key, "did:x:ann"), name, key);
  }
});
