import type { WaitOptions } from "../../protocol/async/abortable.ts";
import { parseHash } from "../../protocol/input/blob_hash.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { type ErrorData, fromErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
import {
  ConnectionError,
  type PosternError,
  quote,
  ValidationError,
} from "../../protocol/errors/errors.ts";
import { Identity } from "../../protocol/identity/identity.ts";
import type { Login } from "../../protocol/identity/login.ts";
import type { StartOptions } from "../../protocol/threads/worker_messages.ts";
import { AuthGate } from "../gate/auth_gate.ts";
import { HttpError } from "../gate/http_error.ts";
import { identityToken } from "../gate/identity_token.ts";
import type { TokenSource } from "../gate/options.ts";

/** What can be stored as a blob. A stream is sent as it is read, but can't be sent again after a 401. */
export type BlobContent = Blob | BufferSource | string | ReadableStream<Uint8Array>;

/** A stored blob. */
export interface BlobInfo {
  /** The hex SHA-256 of its content, which is its address in its space. */
  readonly hash: string;
  /** In bytes. */
  readonly size: number;
}

/** A client's blobs, which go over HTTP so that they hold up nothing on its socket. */
export class BlobClient {
  readonly #gate: AuthGate;
  readonly #closed = new AbortController();

  constructor(
    { url, identity: { did, privateKey }, audience }: Omit<StartOptions, "protocol">,
    login: Login | undefined,
  ) {
    const token: TokenSource = login
      ? ({ refresh }) => login.token(refresh)
      : identityToken(new Identity({ did, privateKey: privateKey! }), { audience });
    this.#gate = new AuthGate({ url, token, healthPath: null });
  }

  async put(space: DID, body: BlobContent, options: WaitOptions | undefined): Promise<BlobInfo> {
    const isContent = typeof body === "string" || ArrayBuffer.isView(body) ||
      [Blob, ArrayBuffer, ReadableStream].some((type) => body instanceof type);
    if (!isContent) {
      throw new ValidationError(
        `A blob must be a Blob, bytes, a string or a stream: got ${quote(body)}`,
        { code: "option" },
      );
    }
    return await this.#fetch(space, "", { method: "POST", body }, options)
      .then((response) => response!.json()).catch(this.#writeFailed);
  }

  get(space: DID, hash: string, options: WaitOptions | undefined): Promise<Response | undefined> {
    return this.#fetch(space, `/${parseHash(hash)}`, {}, options);
  }

  async delete(space: DID, hash: string, options: WaitOptions | undefined): Promise<void> {
    await this.#fetch(space, `/${parseHash(hash)}`, { method: "DELETE" }, options).catch(
      this.#writeFailed,
    );
  }

  /** Cuts off the transfers that are under way. */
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
        signal,
      });
    } catch (error) {
      if (!(error instanceof HttpError)) throw error;
      if (error.code === "absent" && !init.method) return undefined;
      const data = error.body as Partial<ErrorData> | undefined;
      // A body that is not one of the server's own errors came from a proxy.
      throw data?.name && data.message
        ? fromErrorData(data as ErrorData)
        : new ConnectionError(error.message, { code: "unreachable" });
    }
  }
}
