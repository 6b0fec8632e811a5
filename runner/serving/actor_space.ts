import { levelViewName } from "../../protocol/access/access_views.ts";
import { Listeners, type Stop } from "../../protocol/async/listeners.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { accessDenied } from "../../protocol/errors/error_data.ts";
import type { AuthorizationError, PosternError } from "../../protocol/errors/errors.ts";
import { isLevel } from "../../protocol/access/access_list.ts";
import type { SpaceSession } from "../../storage/client/space_session.ts";
import type { Replica } from "../../storage/replica/replica.ts";
import { LOCAL } from "../../protocol/optimistic/local_documents.ts";
import type { Plan } from "../../protocol/query/plan.ts";
import type { WindowRows } from "../../protocol/query/window_rows.ts";
import {
  type DocumentObserver,
  ReplicaDocument,
  type ReplicaEvent,
} from "../../storage/replica/replica_document.ts";
import type { SpaceCopy } from "../documents/runner_storage.ts";

const UNKNOWN = new ReplicaDocument("");

/** A replica that the serving runtime holds with all rights, narrowed to those of one actor. */
export class ActorSpace implements SpaceCopy {
  readonly statusListeners = new Listeners();
  readonly session: SpaceSession;
  denial: AuthorizationError | undefined;
  readonly #replica: Replica;
  readonly #qualify: (name: DocumentName) => DocumentName;
  readonly #observers = new Listeners<[ReplicaEvent]>();
  readonly #stops: Stop[];
  #withheld: PosternError | undefined;
  #admitted = true;
  #isGuarded = false;

  constructor(replica: Replica, qualify: (name: DocumentName) => DocumentName) {
    this.#replica = replica;
    this.#qualify = qualify;
    this.session = replica.session;
    this.#stops = [replica.hold(), replica.statusListeners.add(() => this.statusListeners.emit())];
  }

  get failure(): PosternError | undefined {
    return this.#withheld ?? this.#replica.failure;
  }

  /** Makes every read fail. */
  withhold(error: PosternError): void {
    this.#withheld = error;
    this.#admitted = false;
  }

  /**
   * Shows nothing unless the space admits `principal`. Changes of their level arrive in
   * order with the data.
   */
  guard(principal: DID, changed: (denial: AuthorizationError | undefined) => void): void {
    const replica = this.#replica;
    const name = levelViewName(principal);
    const check = () => {
      const { known, view } = replica.find(name)!;
      const admitted = isLevel(view.peek([]));
      const denied = known && !admitted;
      if (admitted === this.#admitted && denied === !!this.denial) return;
      this.#admitted = admitted;
      this.denial = denied ? accessDenied(replica.space) as AuthorizationError : undefined;
      this.#observers.emit(LOCAL);
      this.statusListeners.emit();
      changed(this.denial);
    };
    this.#admitted = false;
    this.#isGuarded = true;
    this.#stops.push(replica.observe(name, check));
    check();
  }

  find(name: DocumentName): ReplicaDocument | undefined {
    return this.#admitted ? this.#replica.find(this.#qualify(name)) : UNKNOWN;
  }

  repeatFailedLoads(only?: DocumentName): void {
    this.#replica.repeatFailedLoads(only && this.#qualify(only));
  }

  /** The server derives values only from what is committed. */
  pendingRows(): undefined {
    return undefined;
  }

  pendingCounts(): undefined {
    return undefined;
  }

  windowRows(name: DocumentName, plan: Plan, Rows: typeof WindowRows): WindowRows {
    return this.#replica.windowRows(this.#qualify(name), plan, Rows);
  }

  observe(name: DocumentName, observer: DocumentObserver): Stop {
    if (this.#withheld) return () => {};
    if (!this.#isGuarded) return this.#replica.observe(this.#qualify(name), observer);
    const stops = [
      this.#observers.add(observer),
      this.#replica.observe(this.#qualify(name), observer),
    ];
    return () => stops.forEach((stop) => stop());
  }

  close(): void {
    for (const stop of this.#stops) stop();
  }
}
