import type { KeptRequest, Upload } from "../../protocol/threads/kept_request.ts";
import type { WorkerBridge } from "../bridge/worker_bridge.ts";
import type { LiveDevice } from "../live/device_state.ts";

/** The host's new spaces, accepted invites and uploads, in a client whose device keeps them. */
export class KeptRequests {
  /** `KeptUploads` sets it. */
  upload!: Upload;
  readonly #bridge: WorkerBridge;
  readonly #device: LiveDevice;
  readonly #preparing = new Set<Promise<unknown>>();
  #last = 0;

  constructor(bridge: WorkerBridge, device: LiveDevice) {
    this.#bridge = bridge;
    this.#device = device;
  }

  /** Hands a request to the worker, behind the writes so far. Returns its number, and its answer. */
  send(request: KeptRequest): [number: number, answer: Promise<unknown>] {
    const number = ++this.#last;
    const answer = this.#bridge.call("sendRequest", number, request);
    this.#device.countRequest(1);
    return [number, answer.finally(() => this.#device.countRequest(-1))];
  }

  /** Notes work without which the worker can't store a request, such as reading its file. */
  prepare<T>(work: Promise<T>): Promise<T> {
    const ended: Promise<unknown> = work.catch(() => {}).then(() => this.#preparing.delete(ended));
    this.#preparing.add(ended);
    return work;
  }

  /** Resolves when the worker has all of each request so far. `undefined` if it has already. */
  prepared(): Promise<unknown> | undefined {
    return this.#preparing.size > 0 ? Promise.all(this.#preparing) : undefined;
  }
}
