import { isDirectory } from "../../../protocol/access/directory.ts";
import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import { presenceName } from "../../../protocol/presence/room.ts";
import type { Context } from "../rounds/context.ts";
import type { Session } from "../sessions/session.ts";
import type { View } from "../views/view.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { Audience } from "./audience.ts";
import { FanOut } from "./fan_out.ts";
import { removalOf } from "./room.ts";

/** The view `["presence", room]`. Rooms are only in memory, and each lasts while it is watched. */
export class Rooms implements ViewSource {
  readonly lane: FanOut;
  readonly #context: Context;
  /** By space and name. */
  readonly #audiences = new Map<string, Audience>();
  /** While a batch of commits is being published, the members that have left each room. */
  #removed: Map<Audience, string[]> | undefined;

  constructor(context: Context) {
    this.#context = context;
    this.lane = new FanOut(context.wake);
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open(session: Session, [name]: readonly Json[]): View {
    if (isDirectory(session.space)) {
      throw new ValidationError("Only a space has presence", { code: "view" });
    }
    const key = `${session.space} ${presenceName(name)}`;
    const audience: Audience = this.#audiences.get(key) ?? new Audience(this.#context, {
      fanOut: this.lane,
      removed: (id) => this.#noteRemoved(audience, id),
      emptied: () => this.#audiences.delete(key),
    });
    const view = audience.join(session);
    this.#audiences.set(key, audience);
    return view;
  }

  /** Those whom a batch revokes leave in the frame that carries it. */
  committed(): TellWatchers | undefined {
    if (this.#audiences.size === 0) return undefined;
    const removed = this.#removed = new Map<Audience, string[]>();
    return () => {
      this.#removed = undefined;
      for (const [audience, ids] of removed) {
        const patch = `[${ids.map(removalOf).join(",")}]`;
        for (const view of audience.views) view.sendRemovals(patch);
      }
    };
  }

  #noteRemoved(audience: Audience, id: string): void {
    const ids = this.#removed?.get(audience);
    if (ids) ids.push(id);
    else this.#removed?.set(audience, [id]);
  }
}
