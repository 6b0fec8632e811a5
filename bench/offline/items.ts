/** An item of about 1 KB. Its text does not compress away, as a repeated letter would. */
export function item(n: number): { n: number; text: string } {
  let text = "";
  for (let x = n + 1; text.length < 980;) {
    x = Math.imul(x, 1_103_515_245) + 12_345 >>> 0;
    text += `${x.toString(36)} `;
  }
  return { n, text };
}

export const idOf = (n: number): string => `${n}`.padStart(6, "0");

/** How many items go in one transaction, and in one page of a query. */
export const BATCH = 1_000;

/** The numbers from 0 up to `count`, in batches. */
export function batches(count: number): number[][] {
  return Array.from(
    { length: count / BATCH },
    (_, batch) => Array.from({ length: BATCH }, (_, i) => batch * BATCH + i),
  );
}

/** The steps that each system's page offers. `name` picks a store on the device. All return milliseconds. */
export interface Steps {
  /** Fetches `count` items from the server and stores them: the whole time, and that until it had them. */
  receive(name: string, count: number): Promise<{ all: number; fetched: number }>;
  /** Writes `count` items with no server, until they are on the disk. */
  write(name: string, count: number): Promise<number>;
  /** From the page's navigation until it has the first 100 items, with no server, and until the client was open. */
  firstScreen(name: string): Promise<{ all: number; opened: number }>;
}

/** Runs the step that the page's URL names, as soon as the page's script does. */
export function runStep(steps: Steps): void {
  const [name, ...args] = JSON.parse(new URLSearchParams(location.search).get("step")!);
  Object.assign(globalThis, { result: Reflect.apply(steps[name as keyof Steps], steps, args) });
}
