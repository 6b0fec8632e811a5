import type { Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import { coreOf } from "../core/core.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";
import { native } from "./native.ts";

/** The placeholder's words. */
export interface PlaceholderLabels {
  /** Default "Access unavailable". */
  readonly unavailable?: string;
  /** Default "Retry". */
  readonly retry?: string;
  /** Default "Retrying…". */
  readonly retrying?: string;
}

/**
 * What stands in for a refused space's content. Its nodes are never replaced, so its button keeps
 * the focus.
 */
export class Placeholder {
  readonly element: HTMLElement;
  readonly #client: RuntimeClient;
  readonly #status: HTMLElement;
  readonly #retrying: string;
  #stop: Stop | undefined;

  /** Fills `element`, which must be empty. */
  constructor(client: RuntimeClient, element: HTMLElement, labels: PlaceholderLabels = {}) {
    const { unavailable = "Access unavailable", retry = "Retry", retrying = "Retrying…" } = labels;
    const make = <Tag extends "span" | "button">(tag: Tag, textContent: string) =>
      Object.assign(native(element.ownerDocument, "createElement")(tag), { textContent });
    const button = make("button", retry);
    button.type = "button";
    button.onclick = (event) => {
      // The placeholder may be inside an `<a>`, or inside an element with listeners of its own.
      event.preventDefault();
      event.stopPropagation();
      // A failure other than a refusal shows in `client.connection`.
      client.retrySpaceAccess(element.dataset.space!).catch(() => {});
    };
    this.#status = make("span", "");
    this.#status.role = "status";
    element.classList.add("postern-placeholder");
    element.append(make("span", unavailable), " ", button, " ", this.#status);
    this.element = element;
    this.#client = client;
    this.#retrying = retrying;
  }

  show(space: DID): void {
    const { element } = this;
    this.dispose();
    element.dataset.space = space;
    this.#stop = coreOf(this.#client).retries.of(space).subscribe(({ inFlight, settled }) => {
      const busy = inFlight > 0;
      element.ariaBusy = busy ? "true" : null;
      element.dataset.spaceAccessRetries = String(settled);
      this.#status.textContent = busy ? this.#retrying : "";
    });
  }

  dispose(): void {
    this.#stop?.();
  }
}
