import { assertEquals, assertRejects } from "@std/assert";
import * as z from "zod";
import { ValidationError } from "../../mod.ts";
import { EDIT, type RenderOperation } from "../../protocol/pieces/render_messages.ts";
import { currentPrincipal, handler, pattern } from "../../runner/builder/mod.ts";
import { mount } from "../../runner/render/parts.ts";
import { RenderTree } from "../../runner/render/render_tree.ts";
import { callHandler } from "../../runner/handlers/handler_call.ts";
import { Runtime } from "../../runner/runtime.ts";
import { World } from "../support/world.ts";

const State = z.object({ text: z.string().default("empty") });

const Board = pattern({ name: "board", state: State }, (state) => {
  const text = state.key("text");
  const append = handler((more: string) => text.set(`${text.get()} ${more}`));
  const sign = handler(() => append(currentPrincipal()!));
  const hidden = handler(() => text.set("hidden"));
  const ui = (
    <p
      onClick={() => (append("by"), sign())}
      onFocus={() => text.set("direct")}
      onBlur={() => hidden()}
    >
      {text}
      <input bind={text} />
    </p>
  );
  return { text, append, sign, ui };
});

async function mounted() {
  const world = new World();
  world.serve([Board]);
  const { client } = await world.join("alice");
  const piece = await client.createPiece<typeof Board>(client.principal, "board");
  const runtime = new Runtime(world.device("alice").storage, { patterns: [Board] });
  const log: RenderOperation[] = [];
  const tree = new RenderTree(runtime, (operations) => log.push(...operations));
  const context = { tree, mount, origin: { runtime }, pieces: [], parent: 0, depth: 0 };
  mount(<postern-render of={piece.link} />, context, 0);
  await world.idle();
  return Object.assign(world, {
    did: client.principal,
    stored: () => piece.outputs.text.get({ fresh: true }),
    changes: () => log.flatMap(([kind, , text]) => kind === "change" ? [text] : []),
    fire(type: string) {
      const [, , , number] = log.findLast((op) => op[0] === "listen" && op[2] === type)!;
      const event = { type, value: "typed", fields: {}, lists: {} };
      return callHandler(runtime, tree.callOf(number as number, event)!);
    },
  });
}

Deno.test("a listener's calls are one event, whose optimistic run is rendered once", async () => {
  await using world = await mounted();
  world.runtimeThread!.toWorker.hold();
  const fired = world.fire("click");
  await world.idle();
  const expected = `empty by ${world.did}`;
  assertEquals(world.changes(), [expected]);
  await Promise.all([world.runtimeThread!.toWorker.release(), fired]);
  assertEquals([await world.stored(), world.changes()], [expected, [expected]]);
});

Deno.test("a listener that writes, a bound input, and a handler that is not returned say what to do", async () => {
  await using world = await mounted();
  for (const type of ["focus", EDIT, "blur"]) {
    await assertRejects(() => world.fire(type), ValidationError, "pattern returns");
  }
  assertEquals([await world.stored(), world.changes()], ["empty", []]);
});
