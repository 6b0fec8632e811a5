import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { SetMap } from "../../../protocol/util/set_map.ts";
import type { ChangedDocument, StagedChanges } from "../commit/commit_hook.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import { SessionView } from "../views/session_view.ts";
import type { View } from "../views/view.ts";
import type { ViewMemory } from "../views/view_memory.ts";
import type { TellWatchers, ViewSource } from "../views/views.ts";
import { STAMPS_SUFFIX, stampsKey } from "./stamp_commits.ts";

class StampView extends SessionView {
  stopped: () => void = () => {};

  /** Reads the record in a task, and so between two batches of commits. */
  load(tasks: Tasks): void {
    const { principal, session: { space } } = this;
    tasks.withSpace({ space, principal }, async (loaded, { cache }) => {
      const document = cache.document(loaded, stampsKey(principal));
      await cache.loadHeads([document]);
      await cache.loadBodies([document]);
      if (!this.isOpen) return;
      this.show([["set", [], document.draft.value ?? {}]], document.version || "none");
      this.charge(document.size);
    }).catch((error) => this.fail(toErrorData(error)));
  }

  update({ staged: { change } }: ChangedDocument): () => void {
    return () => {
      if (this.version === undefined || !this.isOpen) return;
      this.show(change!.patch, change!.version);
      this.charge(change!.size);
    };
  }

  protected override stop(): void {
    super.stop();
    this.stopped();
  }
}

/** The view `["stamps"]`. */
export class StampViews implements ViewSource {
  readonly #tasks: Tasks;
  readonly #memory: ViewMemory;
  /** By their space and the key of their record. */
  readonly #open = new SetMap<string, StampView>();

  constructor(tasks: Tasks, memory: ViewMemory) {
    this.#tasks = tasks;
    this.#memory = memory;
  }

  audienceOf({ actor }: Session): string {
    return actor.key;
  }

  open(session: Session): View {
    const key = `${session.space} ${stampsKey(session.actor.principal)}`;
    const view = new StampView(session, this.#memory);
    view.stopped = () => this.#open.delete(key, view);
    this.#open.add(key, view);
    view.load(this.#tasks);
    return view;
  }

  committed({ documents }: StagedChanges): TellWatchers | undefined {
    if (this.#open.size === 0) return undefined;
    const updates = documents.filter(({ key }) => key.endsWith(STAMPS_SUFFIX))
      .flatMap((changed) =>
        [...this.#open.get(`${changed.space.did} ${changed.key}`)].map((view) =>
          view.update(changed)
        )
      );
    return () => updates.forEach((send) => send());
  }
}
