import { assertEquals } from "@std/assert";
import { UNSANITIZED } from "./browser.ts";
import { scene } from "./fixture/scene.ts";

Deno.test(
  "the shell asks again on navigation, focus and visibility, and reruns shown loads",
  UNSANITIZED,
  async () => {
    await using s = await scene({ admissionNotice: false });
    const { page, alice, bob } = s;
    const { space } = await s.panel("content");
    await page.evaluate(`t.runs = { shown: 0, hidden: 0 };
    t.load = (key) => t.shell.load("${space}", key, () => (t.runs[key]++, t.client.cell("${space}", "root").key("text").get()));
    t.load("hidden").state;
    t.load("shown").subscribe((state) => t.state = state.value ?? state.error?.name ?? state.status), 0`);
    const becomes = (state: string) => page.waitForFunction(`t.state === "${state}"`);
    const events = [
      `t.shell.navigated("${space}")`,
      `dispatchEvent(new Event("focus"))`,
      `document.dispatchEvent(new Event("visibilitychange"))`,
    ];
    for (const event of events) {
      await becomes("AuthorizationError");
      await alice.grantSpaceAccess(space, bob, "READ");
      await page.evaluate("t.client.synced(t.client.principal)");
      assertEquals(await page.evaluate("t.state"), "AuthorizationError");
      await page.evaluate(event);
      await becomes("content");
      await alice.revokeSpaceAccess(space, bob);
    }
    assertEquals([await page.evaluate("t.runs"), page.errors], [{ shown: 4, hidden: 1 }, []]);
  },
);

Deno.test(
  "the page warns before unloading only while a write is pending",
  UNSANITIZED,
  async () => {
    await using s = await scene();
    const warns = () =>
      s.page.evaluate(`!dispatchEvent(new Event("beforeunload", { cancelable: true }))`);
    await s.stopServer();
    assertEquals(await warns(), false);
    await s.page.evaluate(`void (t.write = t.client.cell(t.client.principal, "note").set(1))`);
    assertEquals(await warns(), true);
    await s.startServer();
    await s.page.evaluate("t.write");
    assertEquals(await warns(), false);
  },
);

Deno.test(
  "the browser's identity survives a reload, and can't be exported",
  UNSANITIZED,
  async () => {
    await using s = await scene();
    await s.page.reload();
    await s.page.waitForFunction("globalThis.t");
    assertEquals(await s.page.evaluate("[t.client.principal, t.identity.privateKey.extractable]"), [
      s.bob,
      false,
    ]);
    const both =
      `Promise.all([1, 2].map(() => t.browserIdentity("new"))).then(([a, b]) => a.did === b.did && a.did !== t.identity.did)`;
    assertEquals(await s.page.evaluate(both), true);
  },
);

Deno.test(
  "when its worker is terminated, a page's calls reject and its content goes",
  UNSANITIZED,
  async () => {
    await using s = await scene();
    await s.show(await s.panel("content", "READ"));
    await s.page.getByText("content row").waitFor();
    await s.page.evaluate("t.worker.terminate()");
    assertEquals(
      await s.page.evaluate("t.client.synced().catch((error) => error.name)"),
      "WorkerError",
    );
    assertEquals(await s.page.locator("#view").innerHTML(), "");
  },
);
