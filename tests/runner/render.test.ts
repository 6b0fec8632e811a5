import { assertEquals } from "@std/assert";
import * as fc from "fast-check";
import type { RenderOperation } from "../../protocol/pieces/render_messages.ts";
import type { DocumentCell } from "../../runner/cells/cell.ts";
import { follow } from "../../runner/builder/follow.ts";
import { For, Scoped } from "../../runner/render/builtins.ts";
import { jsx } from "../../runner/render/jsx_runtime.ts";
import { mount } from "../../runner/render/parts.ts";
import { reconcile } from "../../runner/render/reconcile.ts";
import { RenderTree } from "../../runner/render/render_tree.ts";
import type { Child } from "../../runner/render/vnode.ts";
import { callHandler } from "../../runner/handlers/handler_call.ts";
import { Runtime } from "../../runner/runtime.ts";
import { seeded } from "../support/property.ts";
import { World } from "../support/world.ts";

interface Node {
  label: string;
  title?: string | null;
  children: Node[];
  parent?: Node;
}

/** A tree that takes operations strictly: one that names a node which is not there throws. */
function surface(runtime: Runtime) {
  const nodes = new Map<number, Node>([[0, { label: "root", children: [] }]]);
  const log: RenderOperation[] = [];
  const detach = (node: Node) =>
    node.parent?.children.splice(node.parent.children.indexOf(node), 1);
  const apply = (operation: RenderOperation) => {
    const [kind, id, a, b, label] = operation as [string, number, never, never, string];
    log.push(operation);
    if (kind === "element" || kind === "text") nodes.set(id, { label, children: [] });
    const node = nodes.get(id)!;
    if (kind === "change") node.label = a;
    else if (kind === "attribute") node.title = b;
    else if (kind === "remove") detach(node) && nodes.delete(id);
    else if (kind !== "listen" && kind !== "error") {
      detach(node);
      const { children } = node.parent = nodes.get(a)!;
      assertEquals(b === 0 || children.includes(nodes.get(b)!), true);
      children.splice(b === 0 ? children.length : children.indexOf(nodes.get(b)!), 0, node);
    }
  };
  const print = ({ label, title, children }: Node): string =>
    label && `${label}${title ?? ""}(${children.map(print).join("")})`;
  const tree = new RenderTree(runtime, (operations) => operations.forEach(apply));
  const context = {
    tree,
    mount,
    origin: { runtime, space: runtime.storage.principal },
    pieces: [],
    parent: 0,
    depth: 0,
  };
  let part = mount("", context, 0);
  return {
    tree,
    log,
    show(child: unknown): string {
      part = reconcile(part, child, context);
      tree.flush();
      return print(nodes.get(0)!);
    },
  };
}

const Wrap = ({ children }: { children: Child }) => [children, "wrapped"];
const rowOf = (item: number) => jsx("li", { children: item });
const numbered = (item: number, index: number) => `${index}:${item}`;
const key = fc.option(fc.nat(4), { nil: undefined });

const child = fc.letrec((tie) => ({
  child: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("a", "b", 1, null, false),
    fc.array(tie("child"), { maxLength: 5 }),
    fc.tuple(fc.constantFrom("p", "q"), key, fc.boolean(), tie("child")).map((
      [tag, key, active, children],
    ) => jsx(tag, active ? { children, title: "t", onClick() {} } : { children }, key)),
    fc.tuple(key, tie("child")).map(([key, children]) => jsx(Wrap, { children }, key)),
    fc.tuple(
      fc.array(fc.nat(5)),
      fc.constantFrom(rowOf, numbered),
      fc.constantFrom(undefined, String),
    )
      .map(([each, children, by]) => jsx(For, { each, children, by })),
  ),
})).child;

Deno.test("any series of trees ends as the last would alone, with no listener left over", async () => {
  await using world = new World();
  using runtime = new Runtime(world.device("alice").storage);
  await fc.assert(
    fc.property(fc.array(child, { minLength: 2, maxLength: 6 }), (trees) => {
      const updated = surface(runtime);
      for (const tree of trees) {
        const fresh = surface(runtime);
        assertEquals(updated.show(tree), fresh.show(tree));
      }
      updated.show(null);
      assertEquals(updated.tree.listeners.size, 0);
    }),
    seeded(2000),
  );
});

Deno.test("one change to a long keyed list takes one operation", async () => {
  await using world = new World();
  using runtime = new Runtime(world.device("alice").storage);
  const { show, log } = surface(runtime);
  const list = (each: number[]) => show(jsx(For, { each, children: rowOf, by: String }));
  const items = Array.from({ length: 1_000 }, (_, i) => i);
  list(items);
  log.length = 0;
  list([999, ...items.slice(0, -1)]);
  list(items.slice(0, -1));
  assertEquals(log.map(([kind]) => kind), ["move", "remove"]);
});

Deno.test("an event for a node that has gone runs nothing", async () => {
  await using world = new World();
  using runtime = new Runtime(world.device("alice").storage);
  const { show, tree, log } = surface(runtime);
  let clicks = 0;
  show(jsx("button", { onClick: () => clicks++ }));
  const listener = log.find(([kind]) => kind === "listen")![3] as number;
  const click = () => {
    const call = tree.callOf(listener, { type: "click", fields: {}, lists: {} });
    return call && callHandler(runtime, call);
  };
  await click();
  show("gone");
  await click();
  assertEquals(clicks, 1);
});

Deno.test("a mount shows 20,000 pieces and no more, and those that go make room", async () => {
  await using world = new World();
  using runtime = new Runtime(world.device("alice").storage);
  const { show, log } = surface(runtime);
  const pieces = (count: number) =>
    show(Array.from({ length: count }, () => new Scoped({}, { runtime }, "piece")));
  const tally = (shown: string) =>
    ["piece", "could not be shown"].map((text) => shown.split(text).length - 1);
  assertEquals(tally(pieces(20_001)), [20_000, 1]);
  assertEquals(log.filter(([kind]) => kind === "error"), [
    ["error", "A mount shows at most 20000 pieces"],
  ]);
  show(null);
  assertEquals(tally(pieces(2)), [2, 0]);
});

Deno.test("what a planted link leads to shows as text, and reaches no attribute or listener", async () => {
  await using world = await World.shared("WRITE");
  const { alice, bob, space } = world;
  await alice.client.cell(alice.did, "diary").set("secret");
  await bob.client.cell(space, "pin").set({ $link: { space: alice.did, id: "diary" } });
  using runtime = new Runtime(alice.storage);
  const pin = runtime.cell<string>(space, "pin");
  const shown = async (child: unknown) => {
    const { show } = surface(runtime);
    show(child);
    await world.idle();
    return show(child);
  };
  const image = (cell: () => unknown) =>
    jsx("img", { src: runtime.computed(() => `/${(cell() as DocumentCell | undefined)?.get()}`) });
  const Button = () => {
    const text = pin.get();
    return jsx("button", { onClick: () => text });
  };
  assertEquals(await shown(pin), "root(secret())");
  assertEquals(await shown(image(() => pin)), "root(img())");
  assertEquals(await shown(jsx(Button, {})), "root(spanalert(This could not be shown()))");
  assertEquals(await shown(image(() => follow(pin as never, () => true))), "root(img/secret())");
});
