import type { Clock } from "../../protocol/async/clock.ts";
import { type DID, isWellFormedDID } from "../../protocol/identity/did.ts";
import type { Signer } from "../../protocol/identity/identity.ts";
import {
  routerStatement,
  serverStatement,
  signStatement,
} from "../../protocol/identity/statements.ts";
import type { Introduction, ServerProof } from "../../protocol/wire/router_connection.ts";
import { isSignedBy } from "../endpoint/signature.ts";
import { IN_PROCESS } from "../../protocol/identity/host.ts";
import type { Hosts } from "../endpoint/hosts.ts";

export const NOT_A_SERVER = "it does not answer as a Postern server does";

export interface HandshakeOptions {
  readonly signer: Signer;
  readonly exposed: boolean;
  /** The router's own hosts. */
  readonly hosts: Hosts;
  readonly clock: Clock;
  /** Why a server that has proved `key` is not to be trusted, if it is not. */
  objectionTo(key: DID): string | undefined;
}

function parse<T>(text: string): Partial<T> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/** A router's half of the handshake on one socket, in which each side signs the other's challenge. */
export class Handshake {
  /** The DID of the server's store, once the server has proved a key that the router trusts. */
  audience: DID | undefined;
  readonly #options: HandshakeOptions;
  #asked: { readonly audience: DID; readonly challenge: string } | undefined;

  constructor(options: HandshakeOptions) {
    this.#options = options;
  }

  /** Answers the hello of the server that was dialed at `host`. */
  async introduce(hello: string, host = IN_PROCESS): Promise<Introduction> {
    const { signer, exposed, hosts, clock } = this.#options;
    const { audience, challenge } = parse<{ audience: DID; challenge: string }>(hello);
    if (this.#asked || !isWellFormedDID(audience) || typeof challenge !== "string") {
      throw new Error(NOT_A_SERVER);
    }
    this.#asked = { audience, challenge: clock.token(16) };
    const signature = await signStatement(
      signer,
      routerStatement(signer.did, { audience, challenge, host }),
    );
    return {
      router: signer.did,
      signature,
      host,
      hosts,
      exposed,
      challenge: this.#asked.challenge,
    };
  }

  /** Takes the server's proof. Returns what is wrong with it, if anything is. */
  check(proof: string): string | undefined {
    const { signer, objectionTo } = this.#options;
    const { key, signature } = parse<ServerProof>(proof);
    if (!this.#asked || !isWellFormedDID(key)) return NOT_A_SERVER;
    const { audience, challenge } = this.#asked;
    if (!isSignedBy(key, serverStatement(signer.did, audience, challenge), String(signature))) {
      return "the server's signature is not valid";
    }
    const objection = objectionTo(key);
    if (!objection) this.audience = audience;
    return objection;
  }
}
