import { assertEquals, assertNotMatch } from "@std/assert";
import type { Page } from "playwright-core";
import { readText } from "../../host/yjs/mod.ts";
import { Identity, type Level, RuntimeClient } from "../../mod.ts";
import { stage, UNSANITIZED } from "./browser.ts";

const CARET = ".cm-ySelectionCaret, .collaboration-carets__caret";
const EDITOR = "[contenteditable=true]";

/** Waits until the page's editors have exactly these texts, apart from the labels of others' carets. */
async function shows(page: Page, ...texts: string[]): Promise<void> {
  const read = `JSON.stringify([...document.querySelectorAll("${EDITOR}")].map((editor) => {
    const copy = editor.cloneNode(true);
    for (const caret of copy.querySelectorAll("${CARET}")) caret.remove();
    return copy.textContent;
  }))`;
  const expected = JSON.stringify(texts);
  await page.waitForFunction(`${read} === ${JSON.stringify(expected)}`)
    .catch(async () => assertEquals(await page.evaluate(read), expected));
}

const caretOf = (page: Page, name: string) => page.locator(CARET, { hasText: name });

async function type(page: Page, where: "Home" | "End", text: string): Promise<void> {
  await page.locator(EDITOR).last().click();
  await page.keyboard.press(`Control+${where}`);
  // ProseMirror learns of a moved caret from an event that comes later.
  await page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
  await page.keyboard.type(text);
}

async function scene(editor: string) {
  await using stack = new AsyncDisposableStack();
  const s = stack.use(await stage());
  const site = await s.host(`${import.meta.dirname}/editors_page`);
  const connect = { url: s.url, identity: await Identity.generate() };
  const owner = stack.use(await RuntimeClient.connect(connect));
  const space = await owner.createSpace();
  const owned = stack.move();
  return {
    owner,
    space,
    /** A writer's page, once its editor shows. */
    async join(name: string, host: "plain" | "careless" | "React") {
      const page = await s.open(`${site}?${new URLSearchParams({ space, editor, name, host })}`);
      const did = await (await page.waitForFunction("globalThis.principal")).jsonValue() as string;
      const grant = (level: Level) => owner.grantSpaceAccess(space, did, level);
      await grant("WRITE");
      await page.locator(EDITOR).waitFor();
      /** Resolves to the page's HTML as it was when `spaceaccesslost` fired. */
      const revoke = async () => {
        await page.evaluate("globalThis.atLoss = undefined");
        await owner.revokeSpaceAccess(space, did);
        return await (await page.waitForFunction("atLoss")).jsonValue() as string;
      };
      return Object.assign(page, { grant, revoke });
    },
    [Symbol.asyncDispose]: () => owned.disposeAsync(),
  };
}

for (const editor of ["CodeMirror", "Tiptap"]) {
  Deno.test(
    `two ${editor} editors merge, through a revoke, a regrant and a lowering`,
    UNSANITIZED,
    async () => {
      await using s = await scene(editor);
      const [ada, bob] = [await s.join("Ada", "plain"), await s.join("Bob", "React")];
      await type(ada, "End", "SECRET");
      await shows(bob, "SECRET");
      await Promise.all([type(ada, "Home", "one "), type(bob, "End", " two")]);
      for (const page of [ada, bob]) await shows(page, "one SECRET two");
      await Promise.all([caretOf(ada, "Bob").waitFor(), caretOf(bob, "Ada").waitFor()]);
      assertEquals(await ada.locator(CARET).count(), 1);

      assertNotMatch(await bob.revoke(), /SECRET|Ada/);
      await bob.locator("[data-status=denied]").waitFor({ state: "attached" });
      await shows(bob);
      await caretOf(ada, "Bob").waitFor({ state: "detached" });

      await type(ada, "End", " three");
      await bob.grant("WRITE");
      await shows(bob, "one SECRET two three");
      await type(bob, "End", "!");
      await shows(ada, "one SECRET two three!");
      await Promise.all([caretOf(ada, "Bob").waitFor(), caretOf(bob, "Ada").waitFor()]);
      // Only what Bob has typed since the regrant can be undone.
      for (let i = 0; i < 3; i++) await bob.keyboard.press("Control+z");
      for (const page of [bob, ada]) await shows(page, "one SECRET two three");

      await bob.grant("READ");
      await type(bob, "End", "?");
      await bob.waitForFunction("refused.length > 0");
      assertEquals(await bob.evaluate("refused"), ["?"]);
      await shows(bob, "one SECRET two three");
      await type(ada, "End", " four");
      await shows(bob, "one SECRET two three four");
      // A reader still has a caret.
      await bob.locator(EDITOR).click();
      await caretOf(ada, "Bob").waitFor();
      const stored = await s.owner.cell(s.space, "draft").get({ fresh: true });
      assertEquals(readText(stored), "one SECRET two three four");

      await bob.getByText("Remove text").click();
      await caretOf(ada, "Bob").waitFor({ state: "detached" });
      assertEquals([ada.errors, bob.errors], [[], []]);
    },
  );

  Deno.test(
    `a revoke empties a ${editor} editor that its app leaves, and its undo history`,
    UNSANITIZED,
    async () => {
      await using s = await scene(editor);
      const cy = await s.join("Cy", "careless");
      await type(cy, "End", "SECRET");
      await cy.keyboard.press("Control+z");
      await shows(cy, "");
      await cy.keyboard.press("Control+y");
      await shows(cy, "SECRET");

      assertNotMatch(await cy.revoke(), /SECRET/);
      await shows(cy, "");
      for (const key of ["Control+z", "Control+z", "Control+y", "Control+y"]) {
        await cy.keyboard.press(key);
        await shows(cy, "");
      }
      assertEquals(cy.errors, []);
    },
  );

  Deno.test(
    `a peer's malformed cursor or colour does not break a ${editor} editor`,
    UNSANITIZED,
    async () => {
      await using s = await scene(editor);
      const [ada, bob] = [await s.join("Ada", "plain"), await s.join("Bob", "plain")];
      await type(ada, "End", "hi");
      await shows(bob, "hi");
      const room = s.owner.presence(s.space, { name: "text:draft" });
      const end = { tname: editor === "Tiptap" ? "default" : "" };
      const cursors = [1, {}, { anchor: {}, head: {} }, {
        anchor: { item: { client: 1, clock: -1 } },
        head: end,
      }];
      for (const [i, cursor] of cursors.entries()) {
        const user = { name: `Eve ${i}`, color: "red; position: fixed" };
        room.set({ state: { cursor: { anchor: end, head: end }, user } });
        await caretOf(ada, "Eve").waitFor({ state: "attached" });
        assertNotMatch(await ada.locator(EDITOR).innerHTML(), /fixed/);
        room.set({ state: { cursor, user } });
        await caretOf(ada, "Eve").waitFor({ state: "detached" });
      }
      await type(bob, "End", " there");
      await shows(ada, "hi there");
      await caretOf(ada, "Bob").waitFor();
      assertEquals([ada.errors, bob.errors], [[], []]);
    },
  );
}

Deno.test(
  "usePresence shows a value for as long as its component is mounted",
  UNSANITIZED,
  async () => {
    await using s = await scene("CodeMirror");
    const [ada, bob] = [await s.join("Ada", "React"), await s.join("Bob", "React")];
    const says = (page: Page, text: string) => page.getByText(text, { exact: true }).waitFor();
    await says(ada, "Watching: calm,calm");
    // A component that only reads takes nothing with it.
    await bob.getByText("Remove watcher").click();
    await ada.getByText("Get busy").click();
    for (const page of [ada, bob]) await says(page, "Here: busy,calm");
    await bob.revoke();
    await Promise.all([says(bob, "Here: denied"), says(ada, "Here: busy")]);
    await bob.grant("READ");
    await says(ada, "Here: busy,calm");
    await bob.getByText("Remove here").click();
    await says(ada, "Here: busy");
    assertEquals([ada.errors, bob.errors], [[], []]);
  },
);
