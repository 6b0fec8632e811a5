import type { Stop } from "../../../protocol/async/listeners.ts";
import { withOutcome } from "../../../protocol/errors/error_data.ts";
import { isDenial, type PosternError } from "../../../protocol/errors/errors.ts";
import type { Position } from "../../../protocol/optimistic/position.ts";
import { storeChange, type StoredWrite, unverified, writeId } from "./stored_write.ts";
import { deliver } from "../requests/deliver.ts";
import type { RequestContext } from "./own_requests.ts";
import { admits, type PlacedRequest } from "../requests/request_order.ts";

type State =
  | { readonly state: "parked" | "ended" }
  | { readonly state: "queued" | "running"; readonly placed: PlacedRequest; readonly leave: Stop };

/**
 * Another tab's request. The writes that depend on it wait in this tab too, and once it is adopted, this
 * tab delivers it. `OtherTabs` treats it as it does a `ForeignWrite`.
 */
export class ForeignRequest {
  stored: StoredWrite;
  /** Set once this tab holds the lock of the request's own. */
  adoption: { readonly mayHaveBeenSent: boolean } | undefined;
  /** Set once another tab has ended it, and removed it from the store. */
  isRemoved = false;
  /** Set once this tab delivers it. Resolves when it has ended and any failure is listed, or the client has. */
  delivery: Promise<void> | undefined;
  readonly #context: RequestContext;
  readonly #ended: () => void;
  readonly #release: Stop;
  #state: State = { state: "parked" };

  constructor(context: RequestContext, stored: StoredWrite, ended: () => void) {
    this.#context = context;
    this.stored = stored;
    this.#ended = ended;
    this.#release = context.storage.open(stored.space).hold();
  }

  get state(): State["state"] {
    return this.#state.state;
  }

  /** 0 unless it has a place. */
  get position(): Position {
    return "placed" in this.#state ? this.#state.placed.position : 0;
  }

  /** Gives a parked request a place behind every write so far, and starts one that is adopted. */
  enqueue(): void {
    this.#place();
    if (this.#state.state !== "queued" || !this.adoption) return;
    this.#state = { ...this.#state, state: "running" };
    this.delivery = this.#run(this.#state.placed);
  }

  /** Lets later writes go ahead of it. */
  park(): void {
    if (this.#state.state !== "queued") return;
    this.#state.leave();
    this.#state = { state: "parked" };
  }

  /** An adopted request takes a place at once, so that the writes behind it are not given up as denied. */
  check(): void {
    if (this.adoption) this.#place();
  }

  end(): void {
    if (this.state === "ended") return;
    if ("leave" in this.#state) this.#state.leave();
    this.#state = { state: "ended" };
    this.#ended();
    this.#release();
  }

  #place(): void {
    if (this.state !== "parked") return;
    const { storage, order } = this.#context;
    const { stored } = this;
    const placed = {
      id: writeId(stored),
      position: storage.positions.next(),
      request: stored.request!,
    };
    this.#state = { state: "queued", placed, leave: order.add(placed) };
  }

  async #run(placed: PlacedRequest): Promise<void> {
    const { storage, device, outbox, files, upload } = this.#context;
    const { stored } = this;
    const id = writeId(stored);
    const error = storeChange(stored, outbox.server) ??
      await deliver(this.#context, placed, async (request) => upload(request, await files.get(id)))
        .then(() => undefined, (error: PosternError) => error);
    if (error && outbox.isCutShort(error)) return;
    if (error && (isDenial(error) || error.code === "reset")) {
      outbox.finish(stored, unverified(error));
    } else outbox.finish(stored, error && withOutcome(error, error.outcome ?? "rejected"));
    if (!error && !admits(placed.request)) files.set(id, undefined);
    // Another tab must not repeat it after what follows it.
    await device.save().catch(() => {});
    const replica = storage.open(stored.space);
    if (!error && admits(placed.request) && replica.denial) {
      // This tab was refused before. The writes behind the request must meet a newer verdict.
      placed.allowOpens!();
      await storage.retrySpaceAccess(stored.space).catch(() => {});
    }
    this.end();
  }
}
