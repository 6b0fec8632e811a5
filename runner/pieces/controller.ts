import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import { type DID, parseDID } from "../../protocol/did.ts";
import { documentName } from "../../protocol/document_name.ts";
import { ClosedError } from "../../protocol/errors.ts";
import type { Signer } from "../../protocol/identity.ts";
import { copyJson, type Json } from "../../protocol/json.ts";
import { checkOptions } from "../../protocol/options.ts";
import { type PatternType, PIECE_INDEX, ROOT_PIECE } from "../../protocol/pieces.ts";
import { socketUrl } from "../../protocol/socket_url.ts";
import { MemoryClient } from "../../storage/client/memory_client.ts";
import { webSocketTransport } from "../../storage/client/websocket_transport.ts";
import { StorageManager } from "../../storage/replica/storage_manager.ts";
import { Runtime } from "../runtime.ts";
import { type Derived, type NO_PIECE, sinkDerived } from "./output_sink.ts";

/** Which space to control, and as whom. */
export interface ControllerOptions extends WaitOptions {
  /** The server's URL. */
  readonly url: string | URL;
  /** The principal to act as: an `Identity`. */
  readonly identity: Signer;
  /** The space's DID. */
  readonly space: string;
  /** The patterns whose pieces it can run. */
  readonly patterns?: readonly PatternType[];
  /** With `false`, the space's list of pieces and its root are loaded at once. Default `true`. */
  readonly deferSpaceCellSync?: boolean;
}

/** Works on one space's pieces from a script, with a runtime on the caller's own thread. */
export class PiecesController implements Disposable {
  /** The space that it controls. */
  readonly space: DID;
  readonly #runtime: Runtime;
  readonly #closed = new AbortController();

  private constructor(runtime: unknown, space: DID) {
    this.#runtime = runtime as Runtime;
    this.space = space;
  }

  /** Opens the space's session, and rejects with the `AuthorizationError` if that is refused. */
  static async initialize(options: ControllerOptions): Promise<PiecesController> {
    const known = ["url", "identity", "space", "patterns", "deferSpaceCellSync", "signal"];
    checkOptions(options ?? null, known, "initialize");
    const { url, identity: signer, patterns, deferSpaceCellSync = true } = options;
    const space = parseDID(options.space, "space");
    const client = new MemoryClient({ transport: webSocketTransport(socketUrl(url)) });
    try {
      const storage = new StorageManager({ client, signer });
      const runtime = new Runtime(storage, { patterns });
      const replica = storage.open(space);
      replica.hold();
      const eager = deferSpaceCellSync ? [] : [PIECE_INDEX, documentName(ROOT_PIECE)];
      for (const name of eager) replica.observe(name, () => {});
      const failure = await abortable(options, () => replica.session.verdict());
      if (failure) throw storage.authorizationError(space) ?? failure;
      return new PiecesController(runtime, space);
    } catch (error) {
      client.close();
      throw error;
    }
  }

  /** The name of each piece's pattern, by the piece's id. */
  async list(options?: WaitOptions): Promise<Record<string, string>> {
    const index = this.#runtime.cell<Json>(this.space, "pieces");
    return await this.#read(() => index.get(), options) as Record<string, string> ?? {};
  }

  /** Stores a new piece, and returns its id. Give the id `"root"` to make the space's root. */
  async create(
    pattern: string,
    piece: { id?: string; state?: unknown } & WaitOptions = {},
  ): Promise<string> {
    const { handlers, pieces } = this.#runtime;
    checkOptions(piece, ["id", "state", "signal"], "create");
    return await this.#wait(
      piece,
      () =>
        handlers.run(
          this.space,
          () => pieces.create(this.space, pieces.definitionOf(pattern), piece),
        ),
    );
  }

  /** The current value of one of a piece's outputs, or `undefined` if there is no such piece. */
  get(id: string, output: string, options?: WaitOptions): Promise<unknown> {
    const { pieces } = this.#runtime;
    return this.#read(() => pieces.outputOf(this.space, id, output), options);
  }

  /** Sends an event to one of a piece's handlers, and resolves with its result once that is durable. */
  async call(
    id: string,
    handler: string,
    event?: unknown,
    options?: WaitOptions,
  ): Promise<unknown> {
    const call = { handler, event: event === undefined ? undefined : copyJson(event, []) };
    return await this.#wait(options, () => this.#runtime.pieces.call(this.space, id, call));
  }

  /** Disconnects. Calls that have not been answered reject. */
  close(): void {
    this.#closed.abort(new ClosedError("The controller was closed"));
    this.#runtime[Symbol.dispose]();
    this.#runtime.storage.client.close();
  }

  /** The same as `close`. */
  [Symbol.dispose](): void {
    this.close();
  }

  #wait<T>(options: WaitOptions | undefined, job: () => Promise<T>): Promise<T> {
    return abortable(options, () => abortable(this.#closed, job));
  }

  async #read(
    derive: () => Json | undefined | typeof NO_PIECE,
    options?: WaitOptions,
  ): Promise<unknown> {
    const { storage, scheduler } = this.#runtime;
    let latest: Derived;
    const stop = sinkDerived(this.#runtime, derive, (derived) => latest = derived);
    try {
      // Each round may follow links one step further.
      do {
        await this.#wait(options, () => storage.synced());
        scheduler.flush();
      } while (["loading", "partial"].includes(latest!.phase));
      const error = storage.authorizationError(this.space) ?? latest!.error;
      if (error) throw error;
      return latest!.value;
    } finally {
      stop();
    }
  }
}
