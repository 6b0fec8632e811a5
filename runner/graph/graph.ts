// The dependency graph, built on the edges and the invalidation of alien-signals.
import { createReactiveSystem, type Link as Edge, type ReactiveNode } from "alien-signals/system";
import { narrowerScope, type Scope } from "../../protocol/document/document_name.ts";
import { ValidationError } from "../../protocol/errors/errors.ts";

// The library declares its flags only as a `const enum`.
const MUTABLE = 1;
const WATCHING = 2;
/** Something that the node read has changed. */
const DIRTY = 16;
/** An indirect dependency has changed, which may or may not affect the node. */
const PENDING = 32;

abstract class Node implements ReactiveNode {
  deps: Edge | undefined;
  depsTail: Edge | undefined;
  subs: Edge | undefined;
  subsTail: Edge | undefined;
  flags: number = MUTABLE;
  /** The narrowest scope that the node's value depends on. */
  scope: Scope = "space";
  /** Whether the node's value was computed without a document that is still loading. */
  loading = false;
  /** Whether the node's value was read through an unchecked link that left its space's shared data. */
  steered = false;
  /** Called when nothing reads the node any more. */
  abstract release(): void;
}

/**
 * Something outside the graph that actions read. A source is held only while an action depends on
 * it.
 */
export abstract class Source extends Node {
  /** Makes the running action depend on this source. */
  track(): void {
    dependOn(this);
  }

  /** Call this when the value that the source stands for may have changed. */
  changed(): void {
    if (!this.subs) return;
    graph.propagate(this.subs, false);
    graph.shallowPropagate(this.subs);
  }
}

/** A function whose reads are tracked. It runs only while something demands its result. */
export class Action<T = unknown> extends Node {
  readonly #compute: () => T;
  /**
   * Called when the action may be out of date. Set only on a sink: the action that demands a
   * chain's result.
   */
  readonly #stale: (() => void) | undefined;
  /** Whether the action is running, or is waiting for its dependencies to be brought up to date. */
  #busy = false;
  #failed = false;
  /**
   * Whether the last run met a cycle, or read an action that did. Such a result is not cached, and
   * readers get no edge to it.
   */
  #metCycle = false;
  #result: unknown;
  #cleanups: Set<() => void> | undefined;

  constructor(compute: () => T, stale?: () => void) {
    super();
    this.#compute = compute;
    this.#stale = stale;
    this.flags = stale ? DIRTY : MUTABLE | DIRTY;
  }

  /**
   * Returns the current result, or throws what the function threw. A result never mixes old and new
   * inputs.
   */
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
   * Brings the action's dependencies up to date, in the order in which they were read, and runs the
   * action again if any has changed. Returns whether its result changed. This loops instead of
   * recursing, since a chain can be deeper than the stack.
   */
  refresh(): boolean {
    let action = this as Action;
    let edge = this.deps;
    for (this.#busy = true;;) {
      if (edge && !(action.flags & DIRTY)) {
        const dependency = edge.dep as Action;
        if (!(dependency.flags & (DIRTY | PENDING))) edge = edge.nextDep;
        else if (dependency.#busy) action.flags |= DIRTY;
        else {
          descents.push(edge);
          action = dependency;
          action.#busy = true;
          edge = action.deps;
        }
        continue;
      }
      const changed = (action.flags & DIRTY) !== 0 && action.#run();
      action.#busy = false;
      action.flags = action.#stale ? WATCHING : action.#metCycle ? MUTABLE | DIRTY : MUTABLE;
      if (changed && action.subs) graph.shallowPropagate(action.subs);
      if (action === this) return changed;
      edge = descents.pop()!;
      action = edge.sub as Action;
      edge = edge.nextDep;
    }
  }

  /** Marks the action as out of date although none of its dependencies has changed. */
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
    const { scope, loading, steered } = this;
    running = this;
    runs++;
    this.#metCycle =
      this.#failed =
      this.loading =
      this.steered =
        false;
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
      this.loading !== loading || this.steered !== steered || this.#metCycle;
  }

  /** Depends on what `other` read instead of on `other`, which keeps the graph free of cycles. */
  #inherit(other: Action): void {
    this.#metCycle = true;
    for (let edge = other.deps; edge; edge = edge.nextDep) dependOn(edge.dep as Node);
    this.scope = narrowerScope(this.scope, other.scope);
    this.loading ||= other.loading;
    this.steered ||= other.steered;
    unread.push(other);
  }

  /** Removes the edges to dependencies that the current run did not read. */
  #dropDependencies(): void {
    let edge = this.depsTail ? this.depsTail.nextDep : this.deps;
    while (edge) edge = graph.unlink(edge, this);
  }
}

let running: Action | undefined;
let runs = 0;
/** The edges that the refreshes under way have followed, from a reader to its dependency. */
const descents: Edge[] = [];
/** Nodes that may have lost their last reader. */
const unread: Node[] = [];

const graph = createReactiveSystem({
  // The library's own check can't detect a cycle, so `refresh` replaces it.
  update: (action) => (action as Action).refresh(),
  notify: (sink) => (sink as Action).notify(),
  unwatched: (node) => void unread.push(node as Node),
});

function dependOn(node: Node): void {
  if (!running) return;
  graph.link(node, running, runs);
  if (node.loading) running.loading = true;
  if (node.steered) running.steered = true;
  if (node.scope !== "space") running.scope = narrowerScope(running.scope, node.scope);
}

/**
 * Releases the nodes that nothing reads. While an action runs this is put off, since it may read
 * them again.
 */
export function releaseUnread(candidate?: Action): void {
  if (candidate) unread.push(candidate);
  if (running) return;
  for (let node; (node = unread.pop());) if (!node.subs) node.release();
}

/** The action whose function is running now. Builders find their caller through it. */
export function runningAction(): Action | undefined {
  return running;
}

/**
 * Forgets the refreshes under way, after their code was stopped midway. The actions that took part
 * must never be used again.
 */
export function forgetRunningActions(): void {
  running = undefined;
  descents.length = unread.length = 0;
}

export function cycleError(): ValidationError {
  const message =
    "A computation depends on its own result: break the cycle by reading stored state";
  return new ValidationError(message, { code: "cycle" });
}
