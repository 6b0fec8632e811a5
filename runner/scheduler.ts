import { createReactiveSystem, type Link, type ReactiveNode } from "alien-signals/system";
import { callSafely } from "../protocol/async/listeners.ts";
import { oncePerTurn } from "../protocol/async/once_per_turn.ts";
import { narrowerScope, type Scope } from "../protocol/document_name.ts";
import { ValidationError } from "../protocol/errors.ts";

// The graph's flags, which alien-signals declares only as a `const enum`.
const MUTABLE = 1;
const WATCHING = 2;
const DIRTY = 16;
const PENDING = 32;

/** A place in the dependency graph. */
abstract class Node implements ReactiveNode {
  deps: Link | undefined;
  depsTail: Link | undefined;
  subs: Link | undefined;
  subsTail: Link | undefined;
  abstract flags: number;
  /** The narrowest scope that its value depends on. */
  scope: Scope = "space";
  /** Brings it up to date, and returns whether its readers must run again. */
  abstract update(): boolean;
  /** Nothing reads it any more. */
  abstract release(): void;
}

/** Something outside the graph that actions read. It is held only while one depends on it. */
export abstract class Source extends Node {
  flags = MUTABLE;

  update(): boolean {
    this.flags = MUTABLE;
    return true;
  }

  /** Makes the running action depend on this. */
  track(): void {
    this.flags = MUTABLE;
    dependOn(this);
  }

  /** Call this when what it stands for may have changed. */
  changed(): void {
    if (!this.subs) return;
    graph.propagate(this.subs, false);
    graph.shallowPropagate(this.subs);
  }
}

/** A function whose reads are tracked. It runs only while something demands its result. */
export class Action<T = unknown> extends Node {
  flags: number = MUTABLE | DIRTY;
  readonly scheduler: Scheduler;
  readonly #compute: () => T;
  #running = false;
  #failed = false;
  /** Its last run met a cycle, or read one that did. Such a result is neither kept nor linked to. */
  #metCycle = false;
  #result: unknown;
  #cleanups: Set<() => void> | undefined;

  constructor(scheduler: Scheduler, compute: () => T) {
    super();
    this.scheduler = scheduler;
    this.#compute = compute;
  }

  /** The current result, or what the function threw. Never one made from a mix of old and new. */
  get(): T {
    if (this.#running) {
      running!.#metCycle = true;
      throw new ValidationError("A computation depends on its own result: break the cycle", {
        code: "cycle",
      });
    }
    if (this.flags & (DIRTY | PENDING)) this.refresh();
    const result = this.#result;
    const failed = this.#failed;
    if (running && this.#metCycle) running.#inherit(this);
    else if (running) dependOn(this);
    else releaseUnread(this);
    if (failed) throw result;
    return result as T;
  }

  /** Runs the function if something that it read has really changed. */
  refresh(): boolean {
    const stale = this.flags & DIRTY || (this.deps && graph.checkDirty(this.deps, this));
    const changed = !!stale && this.update();
    if (!stale) this.flags &= ~PENDING;
    else if (changed && this.subs) graph.shallowPropagate(this.subs);
    return changed;
  }

  update(): boolean {
    // Only a cycle leads back here. Its reader runs again, and `get` reports it.
    if (this.#running) return true;
    const [caller, result, failed, scope] = [running, this.#result, this.#failed, this.scope];
    running = this;
    runs++;
    this.#running = true;
    this.#metCycle = false;
    this.flags |= DIRTY;
    this.depsTail = undefined;
    this.scope = "space";
    try {
      this.#result = this.#compute();
      this.#failed = false;
    } catch (error) {
      this.#result = error;
      this.#failed = true;
    }
    running = caller;
    this.#running = false;
    this.flags &= ~(DIRTY | PENDING);
    this.#dropDependencies();
    if (this.#metCycle && this.flags & MUTABLE) {
      this.flags |= DIRTY;
      return true;
    }
    return this.#result !== result || this.#failed !== failed || this.scope !== scope;
  }

  /** Runs `cleanup` when the action is released, unless the returned function is called first. */
  onRelease(cleanup: () => void): () => void {
    const cleanups = this.#cleanups ??= new Set();
    cleanups.add(cleanup);
    return () => void cleanups.delete(cleanup);
  }

  release(): void {
    this.flags = MUTABLE | DIRTY;
    this.#result = this.depsTail = undefined;
    this.#dropDependencies();
    const cleanups = this.#cleanups;
    this.#cleanups = undefined;
    if (cleanups) { for (const cleanup of cleanups) cleanup(); }
  }

  /** Depends on what `other` read instead of on `other`, which keeps the graph free of cycles. */
  #inherit(other: Action): void {
    this.#metCycle = true;
    for (let link = other.deps; link; link = link.nextDep) dependOn(link.dep as Node);
    this.scope = narrowerScope(this.scope, other.scope);
    unread.push(other);
  }

  /** Unlinks whatever comes after the last thing that this run read. */
  #dropDependencies(): void {
    let link = this.depsTail ? this.depsTail.nextDep : this.deps;
    while (link) link = graph.unlink(link, this);
  }
}

/** The demand at the end of a chain of actions. */
class Sink<T> extends Action<T> {
  override flags: number = WATCHING | DIRTY;
  report: (() => void) | undefined;
}

let running: Action | undefined;
let runs = 0;
/** Nodes that may have lost their last reader. They are released once no action is running. */
const unread: Node[] = [];

const graph = createReactiveSystem({
  update: (node) => (node as Node).update(),
  notify: (sink) => {
    sink.flags &= ~WATCHING;
    (sink as Action).scheduler.enqueue(sink as Sink<unknown>);
  },
  unwatched: (node) => void unread.push(node as Node),
});

function dependOn(node: Node): void {
  if (!running) return;
  graph.link(node, running, runs);
  if (node.scope !== "space") running.scope = narrowerScope(running.scope, node.scope);
}

/** A loop and not a recursion, since a chain can be deeper than the stack. */
function releaseUnread(first?: Node): void {
  if (first) unread.push(first);
  if (running) return;
  for (let node; (node = unread.pop());) if (!node.subs) node.release();
}

/** The action whose function is running now. Builders find their caller through it. */
export function runningAction(): Action | undefined {
  return running;
}

/** What a demanded computation came to. */
export type Result<T> = { readonly value: T } | { readonly error: unknown };

/** Runs the actions that are demanded, once per batch of changes and in dependency order. */
export class Scheduler {
  #queue: Sink<unknown>[] = [];
  readonly #flushSoon = oncePerTurn(() => this.flush());

  action<T>(compute: () => T): Action<T> {
    return new Action(this, compute);
  }

  /** Demands `read`, and reports its result now and after each change, until that is stopped. */
  sink<T>(read: () => T, listener: (result: Result<T>) => void): () => void {
    let latest: Result<T>;
    const sink = new Sink(this, () => {
      try {
        const value = read();
        if (!latest || !("value" in latest) || latest.value !== value) latest = { value };
      } catch (error) {
        if (!latest || !("error" in latest) || latest.error !== error) latest = { error };
      }
      return latest;
    });
    sink.report = () => callSafely(listener, latest);
    sink.refresh();
    releaseUnread();
    sink.report();
    return () => {
      sink.report = undefined;
      releaseUnread(sink);
    };
  }

  /** Runs an action again although nothing that it read has changed. */
  invalidateAction(action: Action): void {
    action.flags |= DIRTY;
    if (action.subs) graph.propagate(action.subs, false);
    else if (action instanceof Sink && action.flags & WATCHING) {
      action.flags &= ~WATCHING;
      this.enqueue(action);
    }
  }

  enqueue(sink: Sink<unknown>): void {
    this.#queue.push(sink);
    this.#flushSoon();
  }

  /** Brings every sink up to date now. Left alone, that happens at the end of the turn. */
  flush(): void {
    while (this.#queue.length > 0) {
      const queue = this.#queue;
      this.#queue = [];
      for (const sink of queue) {
        if (!sink.report) continue;
        const changed = sink.refresh();
        sink.flags |= WATCHING;
        if (changed) sink.report?.();
      }
      releaseUnread();
    }
  }
}
