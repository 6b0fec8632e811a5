import type { Write } from "../../protocol/commit.ts";
import type { DID } from "../../protocol/did.ts";
import { documentName, type Scope } from "../../protocol/document_name.ts";
import { quote, ValidationError } from "../../protocol/errors.ts";
import { copyJson, isPlainObject, type Json } from "../../protocol/json.ts";
import {
  ALLOCATION_PREFIX,
  noSuchPiece,
  type PatternType,
  PIECE_INDEX,
} from "../../protocol/pieces.ts";
import { parse } from "../../protocol/schema/parse.ts";
import type { Schema } from "../../protocol/schema/parts.ts";
import { refusePromise } from "../../protocol/transaction/commit_loop.ts";
import { DocumentCell } from "../cell.ts";
import { exportValue, withLinks } from "../export_value.ts";
import { handlerFrame, inFrame } from "../frame.ts";
import { runningAction, Source } from "../graph.ts";
import { Readable } from "../readable.ts";
import { currentReader, patternNameOf } from "../reader.ts";
import type { Runtime } from "../runtime.ts";
import { type Definition, definitions, handlerFunctions, type Outputs } from "./definition.ts";
import { NO_PIECE } from "./output_sink.ts";

/** A pattern's body, run for one piece. It is shared for as long as an action depends on it. */
class Instance extends Source {
  readonly definition: Definition;
  readonly outputs: Outputs;
  readonly release: () => void;

  constructor(definition: Definition, outputs: Outputs, release: () => void) {
    super();
    this.definition = definition;
    this.outputs = outputs;
    this.release = release;
  }
}

/** A piece that can be run, or why there is none to run. */
export type Opened = Pick<Instance, "definition" | "outputs"> | "absent" | "unavailable";

function invalid(code: string, message: string): ValidationError {
  return new ValidationError(message, { code });
}

/** The patterns that a runtime knows, and the running pieces of them. */
export class Pieces {
  readonly #runtime: Runtime;
  readonly #patterns = new Map<string, Definition>();
  readonly #instances = new Map<string, Instance>();

  constructor(runtime: Runtime, patterns: readonly PatternType[]) {
    this.#runtime = runtime;
    for (const pattern of Array.isArray(patterns) ? patterns : [patterns]) {
      const definition = definitions.get(pattern);
      if (!definition) {
        throw invalid(
          "pattern",
          `patterns must be an array of what pattern() returns: got ${quote(pattern)}`,
        );
      }
      if ((this.#patterns.get(definition.name) ?? definition) !== definition) {
        throw invalid("pattern", `Two patterns are called ${quote(definition.name)}: rename one`);
      }
      this.#patterns.set(definition.name, definition);
    }
  }

  definitionOf(name: string): Definition {
    const definition = this.#patterns.get(name);
    if (definition) return definition;
    const known = [...this.#patterns.keys()].map(quote).join(", ") || "none";
    throw invalid(
      "pattern",
      `No pattern is called ${
        quote(name)
      }: add it to exposeRuntime({ patterns }), which has ${known}`,
    );
  }

  schemaOf(pattern: string, scope: Scope): Schema | null {
    return this.#patterns.get(pattern)?.schemas[scope] ?? null;
  }

  /** A piece is `unavailable` until its documents have loaded, and while its space is denied. */
  open(space: DID, id: string): Opened {
    const reader = currentReader(this.#runtime);
    const state = reader.view(space, documentName(id));
    const name = patternNameOf(this.#runtime, space, id);
    if (name === null) return "absent";
    if (name === undefined) return "unavailable";
    const definition = this.definitionOf(name);
    const action = runningAction();
    const scope = action?.scope;
    const others = (["user", "session"] as const)
      .map((scope) => !definition.schemas[scope] || reader.view(space, documentName(id, scope)));
    // Waiting for a private document is not reading it.
    if (action) action.scope = scope!;
    if (!state || !others.every(Boolean)) return "unavailable";

    const key = `${space} ${id}`;
    let instance = this.#instances.get(key);
    if (instance?.definition !== definition) {
      const made = instance = new Instance(
        definition,
        this.#runBody(definition, space, id),
        () => this.#instances.get(key) === made && this.#instances.delete(key),
      );
      if (action) this.#instances.set(key, instance);
    }
    instance.track();
    return instance;
  }

  /** The current value of one of a piece's outputs. With no `name`, it only opens the piece. */
  outputOf(space: DID, id: string, name?: string): Json | undefined | typeof NO_PIECE {
    const opened = this.open(space, id);
    if (opened === "absent") return NO_PIECE;
    if (opened === "unavailable") {
      if (runningAction()?.loading) throw new Error("The piece is still loading");
      return undefined;
    }
    if (name === undefined) return undefined;
    const output = opened.outputs[name];
    if (!Object.hasOwn(opened.outputs, name) || handlerFunctions.has(output as object)) {
      throw missing("value", name, opened.definition, opened.outputs);
    }
    return exportValue(output instanceof Readable ? output.get() : output);
  }

  /** Sends an event to one of a piece's handlers. */
  call(
    space: DID,
    id: string,
    { handler, event }: { handler: string; event?: Json },
  ): Promise<Json | undefined> {
    return this.#runtime.handlers.run(space, () => {
      const opened = this.open(space, id);
      if (opened === "unavailable") {
        return handlerFrame("A call").run.cannotWrite(space) as undefined;
      }
      if (opened === "absent") throw noSuchPiece(space, id);
      const run = opened.outputs[handler] as (event: unknown) => unknown;
      if (!handlerFunctions.has(run)) {
        throw missing("handler", handler, opened.definition, opened.outputs);
      }
      return exportValue(run(event));
    });
  }

  /** In a handler, stores a new piece. Given the id of one of the same pattern, it does nothing. */
  create(
    space: DID,
    definition: Definition,
    { id, state }: { id?: string; state?: unknown },
  ): string {
    const { run } = handlerFrame("create()");
    if (id !== undefined) {
      const existing = patternNameOf(this.#runtime, space, id);
      const taken = run.view(space, documentName(id))?.peek([]) !== undefined;
      // Even an absent piece, so that two creators conflict and the second then finds the first.
      run.depend(space, documentName(id));
      if (existing === definition.name) return id;
      if (
        existing || taken || documentName(id) === PIECE_INDEX || id.startsWith(ALLOCATION_PREFIX)
      ) {
        throw invalid("piece", `The id ${quote(id)} is taken in space ${space}`);
      }
    }
    id ??= this.#runtime.clock.token(12);
    for (const [name, patch] of firstWrites(definition, id, state)) run.write(space, name, patch);
    return id;
  }

  cellOf(definition: Definition, space: DID, id: string, scope: Scope = "space"): DocumentCell {
    const address = { space, id, scope, name: documentName(id, scope), path: [] };
    return new DocumentCell(this.#runtime, { ...address, schema: definition.schemas[scope] });
  }

  #runBody(definition: Definition, space: DID, id: string): Outputs {
    const scopes = Object.keys(definition.schemas) as Scope[];
    const cells = Object.fromEntries(scopes.map((s) => [s, this.cellOf(definition, space, id, s)]));
    const frame = { kind: "body", origin: { runtime: this.#runtime, space } } as const;
    const outputs = refusePromise(inFrame(frame, () => definition.body(cells)), "A pattern's body");
    if (isPlainObject(outputs)) return outputs;
    throw invalid(
      "pattern",
      `The body of ${quote(definition.name)} must return an object of outputs`,
    );
  }
}

/** The writes that make a piece. They change nothing where it exists already. */
export function firstWrites(definition: Definition, id: string, state: unknown = {}): Write[] {
  const value = copyJson(withLinks(state), []);
  parse(definition.schemas.space, value, []);
  return [
    [documentName(id), [["default", [], value]]],
    [PIECE_INDEX, [["default", [id], definition.name]]],
  ];
}

function missing(
  kind: string,
  name: string,
  definition: Definition,
  outputs: Outputs,
): ValidationError {
  const known = Object.keys(outputs)
    .filter((key) => handlerFunctions.has(outputs[key] as object) === (kind === "handler"));
  const has = known.map(quote).join(", ") || "none";
  return invalid(
    "output",
    `The pattern ${quote(definition.name)} has no ${kind} ${quote(name)}: it has ${has}`,
  );
}
