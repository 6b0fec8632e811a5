import { assertEquals } from "@std/assert";
import { ROOT } from "../support/process.ts";
import { stage, UNSANITIZED } from "./browser.ts";

Deno.test("the rooms app works served, and shows an offline post once", UNSANITIZED, async () => {
  await using s = await stage({ patterns: `${ROOT}examples/rooms/patterns.ts` });
  const page = await s.open(await s.host(`${ROOT}examples/rooms`));
  const [alice, bob] = [page.locator("#alice"), page.locator("#bob")];
  const post = async (text: string) => {
    await bob.getByLabel("Message", { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  await alice.getByText("watch my side").waitFor();
  await post("Through the server");
  await alice.getByText("Through the server").waitFor();

  await s.stopServer();
  await bob.getByText("Offline").waitFor();
  await post("Only an optimistic run");
  const [hers, his] = [alice, bob].map((pane) => pane.getByText("Only an optimistic run"));
  await his.waitFor();
  assertEquals(await hers.count(), 0);
  await s.startServer();
  await hers.waitFor();
  await post("And after it");
  await alice.getByText("And after it").waitFor();
  assertEquals([await hers.count(), await his.count()], [1, 1]);

  await alice.getByText("No access").press("Enter");
  await bob.getByText("Access unavailable").waitFor();
  assertEquals(await his.count(), 0);
  await alice.getByText("Can read").press("Enter");
  await bob.getByText("but not post").waitFor();
  await his.waitFor();

  // A room's space is made by the server, so this has no optimistic run.
  await alice.getByLabel("New room's name").fill("Second");
  await page.keyboard.press("Enter");
  await alice.getByRole("heading", { name: "Second" }).waitFor();
  assertEquals([await page.locator(".alert").allTextContents(), page.errors], [["", ""], []]);
});
