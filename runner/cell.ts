import type { Stop } from "../protocol/async/listeners.ts";
import type { DID } from "../protocol/did.ts";
import type { DocumentName } from "../protocol/document_name.ts";
import { type Path, valueAt } from "../protocol/json.ts";
import type { Action } from "./graph.ts";
import type { Runtime } from "./runtime.ts";
import type { Result } from "./scheduler.ts";

/** A value that computations can read, and so come to depend on. */
export abstract class Readable<T> {
  readonly runtime: Runtime;

  constructor(runtime: Runtime) {
    this.runtime = runtime;
  }

  abstract get(): T;

  /** Demands the value: `listener` hears of it now and after each change. */
  sink(listener: (result: Result<T>) => void): Stop {
    return this.runtime.scheduler.sink(() => this.get(), listener);
  }
}

export interface CellAddress {
  readonly space: DID;
  readonly name: DocumentName;
  readonly path: Path;
}

/** A place in a document. It reads as `undefined` while absent, loading or denied. */
export class Cell<T = unknown> extends Readable<T | undefined> {
  readonly address: CellAddress;

  constructor(runtime: Runtime, address: CellAddress) {
    super(runtime);
    this.address = address;
  }

  get(): T | undefined {
    const { space, name, path } = this.address;
    return valueAt(this.runtime.sources.read(space, name), path) as T | undefined;
  }

  key<K extends keyof NonNullable<T> & (string | number)>(key: K): Cell<NonNullable<T>[K]> {
    return new Cell(this.runtime, { ...this.address, path: [...this.address.path, key] });
  }
}

/** A value derived from others. It is kept, in memory, only while something demands it. */
export class Computed<T> extends Readable<T> {
  readonly action: Action<T>;

  constructor(runtime: Runtime, compute: () => T) {
    super(runtime);
    this.action = runtime.scheduler.action(compute);
  }

  get(): T {
    return this.action.get();
  }
}
