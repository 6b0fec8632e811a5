// A key file is an Ed25519 private key as PKCS #8 in PEM, which is also what OpenSSL writes.
import { statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import process from "node:process";
import { Identity } from "../../../protocol/identity/identity.ts";
import { fromBase64, fromBase64Url, toBase64 } from "../../../protocol/platform/platform.ts";
import { badInput } from "../terminal/exit.ts";
import { fileProblem, readText } from "../terminal/input.ts";
import { say } from "../terminal/output.ts";

const [BEGIN, END] = ["BEGIN", "END"].map((word) => `-----${word} PRIVATE KEY-----`);
const PEM = new RegExp(`${BEGIN}([^-]*)${END}`, "i");

async function identityOf(key: CryptoKey): Promise<Identity> {
  const { d } = await crypto.subtle.exportKey("jwk", key);
  return await Identity.fromSeed(fromBase64Url(d!));
}

/** Writes a new key that only the file's owner can read. It never replaces a file. */
export async function createKeyFile(path: string): Promise<Identity> {
  const pair = await crypto.subtle.generateKey("Ed25519", true, ["sign"]) as CryptoKeyPair;
  const encoded = new Uint8Array(await crypto.subtle.exportKey("pkcs8", pair.privateKey));
  const text = `${BEGIN}\n${toBase64(encoded)}\n${END}\n`;
  await writeFile(path, text, { flag: "wx", mode: 0o600 }).catch((error) => {
    const exists = error.code === "EEXIST";
    const problem = exists ? "it exists, and a key is never overwritten" : fileProblem(error);
    throw badInput(`Can't create ${path}: ${problem}`);
  });
  return await identityOf(pair.privateKey);
}

export async function readKeyFile(path: string): Promise<Identity> {
  // Any other message would repeat the "path", and so put the key in a log.
  if (/PRIVATE KEY|^MC4CAQAwBQYDK2Vw/i.test(path)) {
    throw badInput("The identity must be the path of a key file, not the key itself");
  }
  const body = readText(path).match(PEM)?.[1] ?? "";
  let key: CryptoKey;
  try {
    const encoded = fromBase64(body.replace(/\s/g, ""));
    key = await crypto.subtle.importKey("pkcs8", encoded, "Ed25519", true, ["sign"]);
  } catch {
    throw badInput(`${path} holds no Ed25519 private key in PEM: make one with "postern id new"`);
  }
  const file = statSync(path);
  if (process.platform !== "win32" && file.isFile() && file.mode & 0o044) {
    say(`Warning: others can read the key in ${path}. Run chmod 600 on it.`);
  }
  return await identityOf(key);
}
