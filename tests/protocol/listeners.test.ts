import { assertEquals } from "@std/assert";
import { Listeners } from "../../protocol/async/listeners.ts";

Deno.test("listeners that are stopped during an event are not called, and the rest are, in order", () => {
  const listeners = new Listeners();
  let heard = "";
  const stops = [..."abcd"].map((name) =>
    listeners.add(() => {
      heard += name;
      if (name === "b") { for (const i of [1, 2, 1]) stops[i](); }
    })
  );
  listeners.emit();
  stops[3]();
  listeners.add(() => heard += "e");
  listeners.emit();
  stops[0]();
  listeners.emit();
  assertEquals(heard, "abd" + "ae" + "e");
});
