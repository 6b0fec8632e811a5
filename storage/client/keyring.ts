import type { AuthMessage } from "../../protocol/client_messages.ts";
import type { DID } from "../../protocol/did.ts";
import type { PosternError } from "../../protocol/errors.ts";
import type { Signer } from "../../protocol/identity.ts";
import { authStatement, signStatement } from "../../protocol/statements.ts";

/** A key's standing on the current connection. */
type Standing =
  | { readonly state: "unsigned" | "signing" | "signed" }
  /** It stays so across connections, until someone asks to try it again. */
  | { readonly state: "refused"; readonly error: PosternError };

interface Key {
  readonly signer: Signer;
  standing: Standing;
}

/** The keys that share one connection. */
export class Keyring {
  readonly #keys = new Map<DID, Key>();

  /** Whether there is a key that the server has not refused. */
  get usable(): boolean {
    return this.#all().some(({ standing }) => standing.state !== "refused");
  }

  /** Whether a key is waiting for a challenge. */
  get needsChallenge(): boolean {
    return this.#all().some(({ standing }) => standing.state === "unsigned");
  }

  /** Adds a key, or gives a refused one another chance. Returns whether either was needed. */
  enable(signer: Signer): boolean {
    const known = this.#keys.get(signer.did);
    if (known && known.standing.state !== "refused") return false;
    this.#keys.set(signer.did, { signer, standing: { state: "unsigned" } });
    return true;
  }

  /** Whether requests made as `principal` would follow its `connection.auth`. */
  isSigned(principal: DID): boolean {
    return this.#keys.get(principal)?.standing.state === "signed";
  }

  refusalOf(principal: DID): PosternError | undefined {
    const standing = this.#keys.get(principal)?.standing;
    return standing?.state === "refused" ? standing.error : undefined;
  }

  refuse(principal: DID, error: PosternError): void {
    const key = this.#keys.get(principal);
    if (key) key.standing = { state: "refused", error };
  }

  disconnected(): void {
    for (const key of this.#all()) {
      if (key.standing.state !== "refused") key.standing = { state: "unsigned" };
    }
  }

  /** Signs a challenge once with each usable key, and calls `send` with the results. */
  async answer(
    { audience, challenge }: { audience: DID; challenge: string },
    send: (messages: AuthMessage[]) => void,
  ): Promise<void> {
    const keys = this.#all().filter(({ standing }) => standing.state !== "refused");
    const began = keys.map((key) =>
      key.standing.state === "signed" ? key.standing : key.standing = { state: "signing" }
    );
    const messages = await Promise.all(keys.map(async ({ signer }): Promise<AuthMessage> => {
      const principal = signer.did;
      const signature = await signStatement(signer, authStatement(principal, audience, challenge));
      return { type: "connection.auth", principal, audience, challenge, signature };
    }));
    // A key whose standing moved on meanwhile was refused, or belongs to a later challenge.
    const current = messages.filter((_, i) => keys[i].standing === began[i]);
    for (const { principal } of current) this.#keys.get(principal)!.standing = { state: "signed" };
    if (current.length > 0) send(current);
  }

  #all(): Key[] {
    return [...this.#keys.values()];
  }
}
