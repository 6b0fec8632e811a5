import { assertEquals, assertThrows } from "@std/assert";
import * as fc from "fast-check";
import { ValidationError } from "../../mod.ts";
import { type Action, Source } from "../../runner/graph/graph.ts";
import { type Result, Scheduler } from "../../runner/graph/scheduler.ts";
import { seeded } from "../support/property.ts";

class Input extends Source {
  value = 0;
  held = false;

  get(): number {
    this.track();
    this.held = !!this.subs;
    return this.value;
  }

  set(value: number): void {
    this.value = value;
    this.changed();
  }

  release(): void {
    this.held = false;
  }
}

Deno.test("a diamond runs each action once per change, and never shows a mix", () => {
  const [scheduler, input] = [new Scheduler(), new Input()];
  const [left, right] = [1, 10].map((factor) => scheduler.action(() => input.get() * factor));
  const sums: number[] = [];
  scheduler.sink(() => sums.push(left.get() + right.get()), () => {});
  input.set(1);
  input.set(2);
  scheduler.flush();
  assertEquals(sums, [0, 22]);
});

Deno.test("an action runs only on demand, and lets go of its sources after it", () => {
  const [scheduler, input] = [new Scheduler(), new Input()];
  let runs = 0;
  const action = scheduler.action(() => (runs++, input.get()));
  input.set(1);
  assertEquals(runs, 0);
  const stop = scheduler.sink(() => action.get(), () => {});
  assertEquals([runs, input.held], [1, true]);
  stop();
  input.set(2);
  scheduler.flush();
  assertEquals([runs, input.held], [1, false]);
  assertEquals([action.get(), input.held], [2, false]);
});

Deno.test("invalidateAction runs an action again, and its readers only if it changed", () => {
  const scheduler = new Scheduler();
  let [outside, runs] = [1, 0];
  const action = scheduler.action(() => (runs++, outside));
  const seen: Result<number>[] = [];
  scheduler.sink(() => action.get(), (result) => seen.push(result));
  for (outside of [1, 2]) {
    scheduler.invalidateAction(action);
    scheduler.flush();
  }
  assertEquals([runs, seen], [3, [{ value: 1 }, { value: 2 }]]);
});

Deno.test("a cycle is an error that says so", () => {
  const action: Action = new Scheduler().action(() => action.get());
  assertThrows(() => action.get(), ValidationError, "cycle");
});

Deno.test("any graph agrees with plain recomputation, through branches, errors and cycles", async () => {
  const [INPUTS, ACTIONS] = [3, 8];
  const node = fc.nat(INPUTS + ACTIONS - 1);
  const formula = fc.record({ test: node, even: node, odd: node, throws: fc.nat(9) });
  const step = fc.tuple(fc.constantFrom("set", "set", "flush", "toggle", "read"), node, fc.nat(5));
  const formulas = fc.array(formula, { minLength: ACTIONS, maxLength: ACTIONS });
  await fc.assert(
    fc.property(
      formulas,
      fc.boolean(),
      fc.array(step, { size: "medium" }),
      (formulas, cyclic, steps) => {
        const scheduler = new Scheduler();
        const inputs = Array.from({ length: INPUTS }, () => new Input());
        const evaluate = (i: number, read: (j: number) => number) => {
          const { test, even, odd, throws } = formulas[i - INPUTS];
          const below = (j: number) => read(cyclic ? j : j % i);
          const condition = below(test % i);
          const value = (condition + below(condition % 2 ? odd : even)) % 7;
          if (value === throws) throw new Error("thrown");
          return value;
        };
        const nodes: { get(): number }[] = [...inputs];
        for (let i = INPUTS; i < INPUTS + ACTIONS; i++) {
          nodes.push(scheduler.action(() => evaluate(i, (j) => nodes[j].get())));
        }
        const plain = (i: number, above: number[] = []): number => {
          if (above.includes(i)) throw new Error("cycle");
          return i < INPUTS ? inputs[i].value : evaluate(i, (j) => plain(j, [...above, i]));
        };
        const outcome = (read: () => number) => {
          try {
            return read();
          } catch {
            return "error";
          }
        };
        const sinks = new Map<number, () => void>();
        const reported = new Map<number, number | "error">();
        for (const [kind, i, value] of [...steps, ["flush", 0, 0] as const]) {
          if (kind === "set") inputs[i % INPUTS].set(value);
          else if (kind === "read") {
            assertEquals(outcome(() => nodes[i].get()), outcome(() => plain(i)));
          } else if (kind === "flush") {
            scheduler.flush();
            for (const j of sinks.keys()) assertEquals(reported.get(j), outcome(() => plain(j)));
          } else if (sinks.has(i)) {
            sinks.get(i)!();
            sinks.delete(i);
          } else {
            const report = (result: Result<number>) =>
              reported.set(i, "value" in result ? result.value : "error");
            sinks.set(i, scheduler.sink(() => nodes[i].get(), report));
          }
        }
        for (const stop of sinks.values()) stop();
        assertEquals(inputs.filter(({ subs }) => subs).length, 0);
      },
    ),
    seeded(3000),
  );
});
