// An event while it is in a mailbox, and the answers that it can get.
import type { EventAnswer } from "../../protocol/document/commit.ts";
import { toErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import type { PendingEvent } from "../handlers/pending_event.ts";

export type Answer = Pick<EventAnswer, "result" | "error">;

/**
 * The events that came on one open of the sender's session. Once that open is `over`, the client
 * resends them.
 */
export interface Delivery {
  readonly line: string;
  over: boolean;
}

export interface QueuedEvent {
  readonly delivery: Delivery;
  readonly event: HeldEvent;
  readonly pending: PendingEvent<Json | undefined>;
  /** The steps that must finish before the event's handler runs. */
  readonly preparations: (() => Promise<unknown>)[];
  /** Set if the event has ended without an effect in its own space. */
  answer?: Answer;
  /**
   * The space in which an earlier run began to write. That run may be on another server, and its
   * write may still arrive.
   */
  intended?: DID;
  /** Whether an earlier run set out to change another space's access. */
  mayHaveChangedAccess?: boolean;
  conflicts: number;
  /** Whether the event has had a run of its own, in its turn. */
  hasRun?: boolean;
  /** The other spaces whose copies are at least as new as the event. */
  fresh?: Set<DID>;
  /** Whether the event must have a commit to itself. */
  alone: boolean;
  /**
   * What is known of the documents that the event reads. They are `"unknown"` until a trial has
   * found some `"missing"`, and again after those have loaded, since they may lead to more.
   */
  documents: "unknown" | "missing" | "loading" | "present";
}

export const inDoubt = (error: PosternError): Answer => ({
  error: toErrorData(withOutcome(error, "unknown")),
});
export const failureOf = ({ intended }: QueuedEvent, error: PosternError): Answer =>
  intended ? inDoubt(error) : { error: toErrorData(error) };

/** Whether an event may be tried in one transaction with others. */
export function mayJoin({ alone, documents, pending }: QueuedEvent): boolean {
  return !alone && !pending.changed && documents !== "missing" && documents !== "loading";
}
