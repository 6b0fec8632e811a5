import type { Grantee } from "../../../protocol/access/grantees.ts";
import { toErrorData } from "../../../protocol/errors/error_data.ts";
import { ClosedError, needsLevel } from "../../../protocol/errors/errors.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { Ticket } from "../../endpoint/barriers.ts";
import { allows, authorize, type Request } from "../access/policy.ts";
import type { Space } from "../cache/space.ts";
import type { Context } from "../rounds/context.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import type { Tasks } from "../rounds/tasks.ts";
import type { Session } from "../sessions/session.ts";
import { SessionView } from "../views/session_view.ts";
import { Alarm } from "./alarm.ts";

/** Follows the content of one view, which starts as `{}`. */
export interface ViewReader {
  /** The size of the content as JSON, with what a read that is under way has added. */
  readonly bytes: number;
  /** Whom the content is about, if it depends on their entries anywhere in the space's tree. */
  readonly subject?: Grantee;
  /** When the content next changes without a commit, if it does. */
  readonly changesAt?: number;
  /** What has changed since the last call. Calls never overlap, and each step checks the level. */
  read(runStep: RunStepInSpace): Promise<Patch>;
}

/** What a view needs of its server and its kind. */
interface Setup {
  readonly context: Context;
  readonly tasks: Tasks;
  newReader(): ViewReader;
  stopped(): void;
}

/** The reads for a principal who has been an owner without a break. */
interface Following {
  readonly state: "following";
  readonly reader: ViewReader;
  /** One for each change that no finished read covers. Each holds back the connection's `sync`. */
  readonly tickets: Ticket[];
}

/**
 * One session's view of something that only a space's owners may see. For any other member its value
 * is `{ error }`. The watch stays open meanwhile, so a grant brings the content back.
 */
export class OwnerView extends SessionView {
  readonly #setup: Setup;
  readonly #space: Space;
  readonly #alarm: Alarm;
  #state: Following | { readonly state: "new" | "denied" | "stopped" } = { state: "new" };
  /** Whether the value that watchers have is the current reader's. */
  #showsContent = false;

  constructor(session: Session, setup: Setup) {
    super(session, setup.context.views.memory);
    this.#setup = setup;
    this.#space = session.openIn!;
    this.#alarm = new Alarm(setup.context.clock, () => this.refresh());
    this.checkAccess();
  }

  /** Its reader's subject, while it has a reader. */
  get subject(): Grantee | undefined {
    return this.#state.state === "following" ? this.#state.reader.subject : undefined;
  }

  /** Takes the content away at once, or starts to read it, if the principal's level calls for that. */
  checkAccess(cause?: Ticket): void {
    const { state } = this.#state;
    if (state === "stopped") return;
    // Only the watch itself is logged as a request, and not each later look at the list.
    const check = state === "new" ? authorize : allows;
    const isOwner = check(this.#setup.context.settings, this.#request());
    if (isOwner && state !== "following") {
      this.#state = { state: "following", reader: this.#setup.newReader(), tickets: [] };
      this.refresh(cause);
    } else if (!isOwner && state !== "denied") {
      this.#leave("denied");
      const error = toErrorData(needsLevel(this.session.space, "OWNER"));
      this.#show([["set", [], { error } as unknown as Json]]);
      if (state === "following") this.charge(0);
    }
  }

  /** Reads what has changed. The connection's next `sync` waits for that, or the one behind `cause`. */
  refresh(cause?: Ticket): void {
    const following = this.#state;
    if (following.state !== "following") return;
    const isIdle = following.tickets.push(this.session.peer.barriers.begin(cause)) === 1;
    if (isIdle) this.#follow(following);
  }

  protected override stop(): void {
    super.stop();
    this.#leave("stopped");
    this.#setup.stopped();
  }

  async #follow(following: Following): Promise<void> {
    const { reader, tickets } = following;
    const isCurrent = () => this.#state === following;
    const runStep: RunStepInSpace = (step) =>
      this.#setup.tasks.inSpace(
        { ...this.#request(), space: this.#space.did },
        async (space, context) => {
          if (!isCurrent()) throw new ClosedError("The view has ended");
          const result = await step(space, context);
          if (isCurrent()) this.charge(reader.bytes);
          return result;
        },
      );
    try {
      while (isCurrent() && tickets.length > 0) {
        const covered = tickets.length;
        const patch = await reader.read(runStep);
        if (!isCurrent()) return;
        this.#alarm.set(reader.changesAt ?? Infinity);
        this.bytes = reader.bytes;
        const isFirst = !this.#showsContent;
        this.#showsContent = true;
        this.#show(isFirst ? [["set", [], {}], ...patch] : patch);
        this.#finish(tickets.splice(0, covered));
      }
    } catch (error) {
      if (isCurrent()) this.fail(toErrorData(error));
    }
  }

  /** Drops the reader, with whatever it is reading. */
  #leave(state: "denied" | "stopped"): void {
    const was = this.#state;
    this.#state = { state };
    this.#showsContent = false;
    this.bytes = 0;
    this.#alarm.set(Infinity);
    // Later, so that no `sync` is answered ahead of what the caller is about to send.
    if (was.state === "following") queueMicrotask(() => this.#finish(was.tickets.splice(0)));
  }

  #finish(tickets: readonly Ticket[]): void {
    for (const ticket of tickets) this.session.peer.barriers.finish(ticket);
  }

  #show(patch: Patch): void {
    if (patch.length > 0) this.show(patch, this.#setup.context.clock.token(9));
  }

  #request(): Request {
    return { space: this.#space, principal: this.principal, needs: "OWNER" };
  }
}
