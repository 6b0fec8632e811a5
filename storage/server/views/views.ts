import { type DocumentName, idOf } from "../../../protocol/document/document_name.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { quote, ValidationError } from "../../../protocol/errors/errors.ts";
import { acceptJson, type Json } from "../../../protocol/json/json.ts";
import type { Lane } from "../rounds/context.ts";
import type { Session, Watch } from "../sessions/session.ts";
import { refuseWatch } from "../sessions/watch_messages.ts";
import type { View } from "./view.ts";

/** Makes one kind of view. It throws if the parameters, which are the client's, make no sense. */
export interface ViewSource {
  /** Watches in one space that have the same audience and name share a view. */
  audienceOf(session: Session, parameters: readonly Json[]): string;
  open(session: Session, parameters: readonly Json[]): View;
}

/** Connects the watches of derived documents to their views, once their sessions are admitted. */
export class Views implements Lane {
  readonly sources = new Map<Json, ViewSource>();
  readonly #open = new Map<string, View>();
  #waiting: Watch[] = [];

  get hasWork(): boolean {
    return this.#waiting.length > 0;
  }

  add(watch: Watch): void {
    this.#waiting.push(watch);
  }

  run(): Promise<void> {
    for (const watch of this.#waiting.splice(0)) {
      const { session } = watch;
      if (session.opening) {
        this.#waiting.push(watch);
        continue;
      }
      try {
        if (session.watches.has(watch)) {
          this.#viewOf(watch).add(watch);
          continue;
        }
      } catch (error) {
        refuseWatch(watch, toErrorData(error));
      }
      session.peer.barriers.finish(watch.ticket);
    }
    return Promise.resolve();
  }

  /** The view that is open under a name, if there is one. */
  find(session: Session, name: DocumentName): View | undefined {
    return this.#open.get(this.#read(session, name).key);
  }

  #viewOf({ session, name }: Watch): View {
    const { key, source, parameters } = this.#read(session, name);
    let view = this.#open.get(key);
    if (!view) {
      this.#open.set(key, view = source.open(session, parameters));
      view.onClosed = () => this.#open.delete(key);
    }
    return view;
  }

  #read(
    session: Session,
    name: DocumentName,
  ): { key: string; source: ViewSource; parameters: Json[] } {
    const parsed: Json = JSON.parse(idOf(name));
    acceptJson(parsed, 0);
    const [kind, ...parameters] = Array.isArray(parsed) ? parsed : [];
    const source = this.sources.get(kind);
    if (!source) {
      throw new ValidationError(`This server derives no ${quote(kind)}`, { code: "view" });
    }
    return {
      key: `${session.space} ${source.audienceOf(session, parameters)} ${name}`,
      source,
      parameters,
    };
  }
}
