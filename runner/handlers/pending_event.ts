import type { Stop } from "../../protocol/async/listeners.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import type { DID } from "../../protocol/identity/did.ts";
import type { DocumentName } from "../../protocol/document/document_name.ts";
import { type Run, runSynchronously } from "../../protocol/transaction/commit_loop.ts";
import { inFrame } from "../cells/frame.ts";
import { HandlerRun } from "../transaction/handler_run.ts";
import type { Runtime } from "../runtime.ts";

interface EventOptions<T> {
  readonly space: DID;
  readonly body: () => T;
  /** What the ids of its new pieces start with. Random by default. */
  readonly seed?: string;
  /** Commits a change to the list of a space that it does not write to. */
  readonly commitElsewhere?: (space: DID, commit: Commit) => Promise<unknown>;
}

/** What lasts through all the runs of one event. */
export class PendingEvent<T> {
  readonly #runtime: Runtime;
  readonly #options: EventOptions<T>;
  #seed: string | undefined;
  readonly #holds: Stop[] = [];
  #seen: Set<string> | undefined;
  #loads: Map<string, Promise<void>> | undefined;
  /** What has been done in other spaces. */
  #done: Set<string> | undefined;

  /** Whether its last run looked at a space other than its own. */
  reachedOut = false;

  constructor(runtime: Runtime, options: EventOptions<T>) {
    this.#runtime = runtime;
    this.#options = options;
    this.#seed = options.seed;
  }

  /** How many documents it is keeping loaded. */
  get loaded(): number {
    return this.#holds.length / 2;
  }

  runOnce(): Run<T> {
    const runtime = this.#runtime;
    const run = new HandlerRun(runtime, {
      load: this.#load,
      firstTime: this.#firstTime,
      seed: this.#seed,
    });
    const { space: home, body } = this.#options;
    const frame = { kind: "handler", origin: { runtime, space: home }, run } as const;
    const result = runSynchronously(() => inFrame(frame, body), "A handler");
    this.#loads = undefined;
    this.#seed = run.seed;
    if (run.waits.length > 0) return { wait: Promise.all(run.waits) };

    const echo = run.echo?.finish();
    if (echo) return { result, ...echo };
    const changesAccess = (space: DID) => run.builderOf(space).access.length > 0;
    const spaces = [...run.builders.keys()];
    this.reachedOut = spaces.some((other) => other !== home);
    const space = run.writtenSpace ?? spaces.findLast(changesAccess) ?? home;
    const others = spaces.filter((other) => other !== space && changesAccess(other));
    const before = others.length + run.seeds.size > 0
      ? () => this.#nextElsewhere(run, others)
      : undefined;
    return { result, space, builder: run.builderOf(space), before };
  }

  release(): void {
    for (const stop of this.#holds) stop();
  }

  /** New spaces get their roots together. Lists change one at a time, so that a refusal stops the rest. */
  #nextElsewhere(run: HandlerRun, spaces: DID[]): Promise<unknown> | undefined {
    const done = this.#done ??= new Set();
    const seeds = [...run.seeds].filter(([space]) => !done.has(space));
    if (seeds.length > 0) {
      return Promise.all(seeds.map(([space, plant]) => done.add(space) && plant()));
    }
    for (const space of spaces) {
      const { access } = run.builderOf(space);
      const key = JSON.stringify([space, access]);
      if (!done.has(key)) {
        const { storage } = this.#runtime;
        const commit = this.#options.commitElsewhere ?? storage.commit.bind(storage);
        return done.add(key) && commit(space, { writes: [], access });
      }
    }
  }

  readonly #firstTime = (key: string): boolean =>
    (this.#seen ??= new Set()).size < this.#seen.add(key).size;

  readonly #load = (space: DID, name: DocumentName): Promise<void> => {
    const loads = this.#loads ??= new Map<string, Promise<void>>();
    const key = `${space} ${name}`;
    if (loads.has(key)) return loads.get(key)!;
    const replica = this.#runtime.storage.open(space);
    this.#firstTime(key);
    replica.repeatFailedLoads(name);
    const { promise, resolve } = Promise.withResolvers<void>();
    const check = () => {
      const { known, error } = replica.find(name)!;
      if (known || error || replica.denial || replica.failure) resolve();
    };
    this.#holds.push(replica.statusListeners.add(check), replica.observe(name, check));
    loads.set(key, promise);
    return promise;
  };
}
