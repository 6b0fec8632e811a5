// `deno task bench:browser`: the renderer in Chromium. Prints medians.
import { scene } from "../tests/browser/fixture/scene.ts";

const median = (samples: number[]): string =>
  samples.toSorted((a, b) => a - b)[samples.length >> 1].toFixed(2);
const rowsOf = (length: number) => Array.from({ length }, (_, id) => ({ id, label: `row ${id}` }));

await using s = await scene();
const { page, alice, bob } = s;
console.log("| In Chromium | ms |\n| --- | --- |");

for (const length of [100, 10_000]) {
  const panel = await s.panel("", "WRITE", rowsOf(length));
  await s.show(panel);
  await page.getByText(`row ${length - 1}`, { exact: true }).waitFor();
  // Hidden, since the browser's layout of a long list is not what is being measured.
  const samples = await page.evaluate<number[]>(`(async () => {
    view.hidden = true;
    const label = t.client.cell("${panel.space}", "root").key("rows").key(${
    length / 2
  }).key("label");
    let changed;
    const observer = new MutationObserver(() => changed());
    observer.observe(view, { subtree: true, characterData: true });
    const samples = [];
    for (let round = 0; round < 30; round++) {
      const start = performance.now();
      for (let i = 0; i < 50; i++) {
        await Promise.all([new Promise((resolve) => changed = resolve), label.set(round + " " + i)]);
      }
      samples.push((performance.now() - start) / 50);
    }
    observer.disconnect();
    t.stop();
    view.hidden = false;
    return samples.slice(10);
  })()`);
  console.log(
    `| Change one row of ${length.toLocaleString("en-US")}, until it is durable and in the DOM | ${
      median(samples)
    } |`,
  );
}

const panel = await s.panel("", "READ", rowsOf(1_000));
await s.show(panel);
const samples: number[] = [];
for (let round = 0; round < 21; round++) {
  await page.getByText("row 999").waitFor();
  await page.evaluate(`void (t.cleared = new Promise((resolve) =>
    t.client.addEventListener("spaceaccesslost", () => {
      document.body.getBoundingClientRect();
      resolve([performance.timeOrigin + performance.now(), view.querySelectorAll("li").length]);
    }, { once: true })))`);
  const start = performance.timeOrigin + performance.now();
  await alice.revokeSpaceAccess(panel.space, bob);
  const [end, left] = await page.evaluate<number[]>("t.cleared");
  if (left > 0) throw new Error(`${left} rows were left`);
  samples.push(end - start);
  await alice.grantSpaceAccess(panel.space, bob, "READ");
}
console.log(
  `| From the owner's revoke until 1,000 rows are gone and the page is laid out | ${
    median(samples)
  } |`,
);
