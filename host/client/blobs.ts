import type { WaitOptions } from "../../protocol/async/abortable.ts";
import type { BlobInfo } from "../../protocol/blobs/listing.ts";
import { parseHash } from "../../protocol/input/blob_hash.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type ErrorData, fromErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
import { ConnectionError, type PosternError, ProtocolError } from "../../protocol/errors/errors.ts";
import { Identity } from "../../protocol/identity/identity.ts";
import { ACT_FOR } from "../../protocol/identity/statements.ts";
import type { Login } from "../../protocol/identity/login.ts";
import type { StartOptions } from "../../protocol/threads/worker_messages.ts";
import { AuthGate } from "../gate/auth_gate.ts";
import { HttpError } from "../gate/http_error.ts";
import { identityToken } from "../gate/identity_token.ts";
import type { TokenSource } from "../gate/options.ts";
import type { BlobTransfers, DeleteBlobOptions, PutBlobOptions } from "./blob_transfers.ts";
import { type BlobContent, uploadOf } from "./blob_upload.ts";
import "../handles/common_chunk.ts";

/**
 * Keeps each download's own response for as long as its body. Once a response has been garbage
 * collected, Deno no longer aborts its body, and Node cancels it.
 */
const responseOf: WeakMap<ReadableStream, Response> = new WeakMap();

/** A client's blobs, which go over HTTP so that they hold up nothing on its socket. */
export class BlobClient implements BlobTransfers {
  readonly #gate: AuthGate;
  readonly #headers: Record<string, string>;
  readonly #closed = new AbortController();

  constructor(
    { url, identity: { did, privateKey }, audience, actFor }: Omit<StartOptions, "protocol">,
    login: Login | undefined,
  ) {
    const token: TokenSource = login
      ? ({ refresh }) => login.token(refresh)
      : identityToken(new Identity({ did, privateKey: privateKey! }), { audience });
    this.#headers = actFor ? { [ACT_FOR]: actFor } : {};
    this.#gate = new AuthGate({ url, token, healthPath: null });
  }

  /** Resolves only if the server has stored the very bytes of `content`. */
  async put(space: DID, content: BlobContent, options?: PutBlobOptions): Promise<BlobInfo> {
    const { body, measure } = uploadOf(content);
    const stored: Partial<BlobInfo> | null = await this.#fetch(
      space,
      options?.piece === undefined ? "" : `?${new URLSearchParams({ piece: options.piece })}`,
      { method: "POST", body },
      options,
    )
      .then((response) => response!.json())
      .catch((error) => error instanceof SyntaxError ? null : this.#writeFailed(error));
    const own = await measure();
    if (own && stored?.hash === own.hash && stored.size === own.size) return own;
    throw new ProtocolError(
      "The upload was changed on its way: the answer does not have the blob's hash and size",
      { code: "hash", outcome: "unknown" },
    );
  }

  async get(space: DID, hash: string, options?: WaitOptions): Promise<Response | undefined> {
    const response = await this.#fetch(space, `/${parseHash(hash)}`, {}, options);
    if (response?.body) responseOf.set(response.body, response);
    // After an abort, Node 22's own response rejects with an `AbortError`, and its body with the reason.
    return response && new Response(response.body, response);
  }

  async delete(space: DID, hash: string, options?: DeleteBlobOptions): Promise<void> {
    const path = `/${parseHash(hash)}${options?.force === true ? "?force=true" : ""}`;
    await this.#fetch(space, path, { method: "DELETE" }, options).catch(
      this.#writeFailed,
    );
  }

  close(error: PosternError): void {
    this.#closed.abort(error);
    this.#gate.close();
  }

  readonly #writeFailed = (error: PosternError): never => {
    throw error === this.#closed.signal.reason ? withOutcome(error, "unknown") : error;
  };

  async #fetch(
    space: DID,
    rest: string,
    init: RequestInit,
    options: WaitOptions | undefined,
  ): Promise<Response | undefined> {
    const signal = AbortSignal.any([
      this.#closed.signal,
      ...options?.signal ? [options.signal] : [],
    ]);
    try {
      return await this.#gate.fetch(`/api/spaces/${encodeURIComponent(space)}/blobs${rest}`, {
        ...init,
        headers: this.#headers,
        signal,
      });
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      if (error.code === "absent" && !init.method) return undefined;
      const data = error.body as Partial<ErrorData> | undefined;
      // A body that is not one of the server's own errors came from a proxy.
      throw data?.name && typeof data.message === "string"
        ? fromErrorData(data as ErrorData)
        : new ConnectionError(error.message, { code: "unreachable" });
    }
  }
}
