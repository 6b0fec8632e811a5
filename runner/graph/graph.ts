// The dependency graph, on the links and the invalidation of alien-signals.
import { createReactiveSystem, type Link, type ReactiveNode } from "alien-signals/system";
import { narrowerScope, type Scope } from "../../protocol/document/document_name.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";

// The library declares its flags only as a `const enum`.
const MUTABLE = 1;
const WATCHING = 2;
/** Something that it read has changed. */
const DIRTY = 16;
/** Something further up has changed, which may or may not reach it. */
const PENDING = 32;

abstract class Node implements ReactiveNode {
  deps: Link | undefined;
  depsTail: Link | undefined;
  subs: Link | undefined;
  subsTail: Link | undefined;
  flags: number = MUTABLE;
  /** The narrowest scope that its value depends on. */
  scope: Scope = "space";
  /** Whether its value was made without a document that is still on its way. */
  loading = false;
  /** Nothing reads it any more. */
  abstract release(): void;
}

/** Something outside the graph that actions read. It is held only while one depends on it. */
export abstract class Source extends Node {
  /** Makes the running action depend on this. */
  track(): void {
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
  readonly #compute: () => T;
  /** Set on a sink, which is the demand at the end of a chain. Told when it may be out of date. */
  readonly #stale: (() => void) | undefined;
  /** It is running, or is waiting for what it read to be brought up to date. */
  #busy = false;
  #failed = false;
  /** Its last run met a cycle, or read one that did. Such a result is neither kept nor linked to. */
  #metCycle = false;
  #result: unknown;
  #cleanups: Set<() => void> | undefined;

  constructor(compute: () => T, stale?: () => void) {
    super();
    this.#compute = compute;
    this.#stale = stale;
    this.flags = stale ? DIRTY : MUTABLE | DIRTY;
  }

  /** The current result, or what the function threw. Never one made from a mix of old and new. */
  get(): T {
    if (this.#busy) {
      running!.#metCycle = true;
      throw cycleError();
    }
    if (this.flags & (DIRTY | PENDING)) this.refresh();
    const result = this.#result;
    const failed = this.#failed;
    if (!running) releaseUnread(this);
    else if (this.#metCycle) running.#inherit(this);
    else dependOn(this);
    if (failed) throw result;
    return result as T;
  }

  /**
   * Brings what it read up to date, in the order in which it read it, and runs again if any of that
   * changed. Returns whether its own result did. A loop, since a chain can be deeper than the stack.
   */
  refresh(): boolean {
    let action = this as Action;
    let link = this.deps;
    for (this.#busy = true;;) {
      if (link && !(action.flags & DIRTY)) {
        const dependency = link.dep as Action;
        if (!(dependency.flags & (DIRTY | PENDING))) link = link.nextDep;
        else if (dependency.#busy) action.flags |= DIRTY;
        else {
          descents.push(link);
          action = dependency;
          action.#busy = true;
          link = action.deps;
        }
        continue;
      }
      const changed = (action.flags & DIRTY) !== 0 && action.#run();
      action.#busy = false;
      action.flags = action.#stale ? WATCHING : action.#metCycle ? MUTABLE | DIRTY : MUTABLE;
      if (changed && action.subs) graph.shallowPropagate(action.subs);
      if (action === this) return changed;
      link = descents.pop()!;
      action = link.sub as Action;
      link = link.nextDep;
    }
  }

  /** Marks it as out of date although nothing that it read has changed. */
  invalidate(): void {
    this.flags |= DIRTY;
    if (this.subs) graph.propagate(this.subs, false);
    else if (this.flags & WATCHING) this.notify();
  }

  notify(): void {
    this.flags &= ~WATCHING;
    this.#stale!();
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
    for (const cleanup of cleanups ?? []) cleanup();
  }

  #run(): boolean {
    const caller = running;
    const result = this.#result;
    const failed = this.#failed;
    const { scope, loading } = this;
    running = this;
    runs++;
    this.#metCycle = this.#failed = this.loading = false;
    this.depsTail = undefined;
    this.scope = "space";
    try {
      this.#result = this.#compute();
    } catch (error) {
      this.#result = error;
      this.#failed = true;
    }
    running = caller;
    this.#dropDependencies();
    return this.#result !== result || this.#failed !== failed || this.scope !== scope ||
      this.loading !== loading || this.#metCycle;
  }

  /** Depends on what `other` read instead of on `other`, which keeps the graph free of cycles. */
  #inherit(other: Action): void {
    this.#metCycle = true;
    for (let link = other.deps; link; link = link.nextDep) dependOn(link.dep as Node);
    this.scope = narrowerScope(this.scope, other.scope);
    this.loading ||= other.loading;
    unread.push(other);
  }

  /** Unlinks whatever comes after the last thing that this run read. */
  #dropDependencies(): void {
    let link = this.depsTail ? this.depsTail.nextDep : this.deps;
    while (link) link = graph.unlink(link, this);
  }
}

let running: Action | undefined;
let runs = 0;
/** The links by which the refreshes under way went from a reader to what it read. */
const descents: Link[] = [];
/** Nodes that may have lost their last reader. */
const unread: Node[] = [];

const graph = createReactiveSystem({
  // The library's own check can't tell a cycle, so `refresh` takes its place.
  update: (action) => (action as Action).refresh(),
  notify: (sink) => (sink as Action).notify(),
  unwatched: (node) => void unread.push(node as Node),
});

function dependOn(node: Node): void {
  if (!running) return;
  graph.link(node, running, runs);
  if (node.loading) running.loading = true;
  if (node.scope !== "space") running.scope = narrowerScope(running.scope, node.scope);
}

/** Releases what nothing reads. Inside an action that is put off, since it may be read again. */
export function releaseUnread(candidate?: Action): void {
  if (candidate) unread.push(candidate);
  if (running) return;
  for (let node; (node = unread.pop());) if (!node.subs) node.release();
}

/** The action whose function is running now. Builders find their caller through it. */
export function runningAction(): Action | undefined {
  return running;
}

export function cycleError(): ValidationError {
  const message =
    "A computation depends on its own result: break the cycle by reading stored state";
  return new ValidationError(message, { code: "cycle" });
}
