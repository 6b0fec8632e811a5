import type { Stop } from "../../protocol/async/listeners.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { ROOT_PIECE } from "../../protocol/pieces/pieces.ts";
import type { RuntimeClient } from "../client/runtime_client.ts";
import { mountAs, type MountLabels, type MountTarget } from "./mount.ts";

/** `<postern-render>` or `<postern-picker>` in a page. It shows nothing until it has a client and a target. */
export interface PosternElement extends HTMLElement {
  /** The client whose worker renders the element. */
  client: RuntimeClient | undefined;
  /** A piece, or for a picker a link to a list of links. The `space` and `piece` attributes also name one. */
  of: MountTarget | undefined;
  /** Replacement labels for the element's placeholders and pickers. */
  labels: MountLabels | undefined;
}

const PROPERTIES = ["client", "of", "labels"] as const;

/**
 * Defines the two custom elements. `defaults` apply to elements that have no client or labels of
 * their own.
 */
export function defineElements(
  defaults: Partial<Pick<PosternElement, "client" | "labels">> = {},
): void {
  for (const kind of ["render", "picker"] as const) {
    if (customElements.get(`postern-${kind}`)) continue;
    customElements.define(
      `postern-${kind}`,
      class extends HTMLElement {
        static observedAttributes = ["space", "piece"];
        readonly #properties: Partial<PosternElement> = {};
        #stop: Stop | undefined;

        constructor() {
          super();
          for (const name of PROPERTIES) {
            // The property may have been set before the element was defined.
            Reflect.set(this.#properties, name, Reflect.get(this, name));
            Object.defineProperty(this, name, {
              get: () => this.#properties[name],
              set: (value) => {
                if (value === this.#properties[name]) return;
                this.#properties[name] = value;
                this.#remount();
              },
            });
          }
        }

        connectedCallback(): void {
          this.#remount();
        }

        disconnectedCallback(): void {
          this.#remount();
        }

        attributeChangedCallback(): void {
          this.#remount();
        }

        #remount(): void {
          this.#stop?.();
          this.#stop = undefined;
          const { client = defaults.client, labels = defaults.labels, of = this.#named() } =
            this.#properties;
          // An element in a pattern's JSX has no target here: the renderer fills it.
          if (this.isConnected && client && of) {
            this.#stop = mountAs(kind, this, { client, of, labels });
          }
        }

        #named(): MountTarget | undefined {
          const space = this.getAttribute("space");
          const id = this.getAttribute("piece") ?? ROOT_PIECE;
          return space ? { $link: { space: parseDID(space, "space"), id } } : undefined;
        }
      },
    );
  }
}
