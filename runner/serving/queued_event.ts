// An event while it is in a mailbox, and the answers that it can get.
import type { EventAnswer } from "../../protocol/document/commit.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { toErrorData, withOutcome } from "../../protocol/errors/error_data.ts";
import type { PosternError } from "../../protocol/errors/errors.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { Json } from "../../protocol/json/json.ts";
import type { HeldEvent } from "../../protocol/threads/serving_messages.ts";
import type { KeyedCall } from "../handlers/keyed_call.ts";
import type { PendingEvent } from "../handlers/pending_event.ts";
import type { EventNeeds } from "./event_needs.ts";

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
  /** Set if the event has an idempotency key. */
  readonly keyed: KeyedCall | undefined;
  /** What the event's last run needed of its sender. */
  needs: EventNeeds;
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
   * What trials have found of the documents that the event reads. They are `"unknown"` again after
   * a load, since they may lead to more.
   */
  documents: "unknown" | "loading" | "present";
  /** Whether the event has waited in a batch for the documents of a later one, which it does once. */
  hasYielded?: boolean;
}

export const inDoubt = (error: PosternError): Answer => ({
  error: toErrorData(withOutcome(error, "unknown")),
});
export const failureOf = ({ intended }: QueuedEvent, error: PosternError): Answer =>
  intended ? inDoubt(error) : { error: toErrorData(error) };

/** Whether an event may be tried in one transaction with others. */
export function mayJoin({ alone, documents, pending }: QueuedEvent): boolean {
  return !alone && !pending.changed && documents !== "loading";
}

/** Marks an event's documents as loading until `wait` is over. */
export function whileLoading(queued: QueuedEvent, wait: Promise<unknown>): Promise<unknown> {
  queued.documents = "loading";
  return wait.then(() => queued.documents = "unknown");
}

/** Loads the documents that a trial of an event has found missing. */
export function preload(queued: QueuedEvent, missing: readonly DocumentName[]): Promise<unknown> {
  return whileLoading(queued, queued.pending.preload(missing));
}
