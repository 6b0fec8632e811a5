import { assertEquals } from "@std/assert";
import type { DID, RuntimeClient } from "../../mod.ts";
import { soon } from "./job.ts";

const LANES = 4;
const MOST_STEPS = 20_000;

interface Name {
  readonly collection?: string;
  readonly id: string;
}

/** Writes and deletes documents, children and grandchildren in one tree. Most documents are written once. */
export class TreeLoad implements AsyncDisposable {
  readonly #client: RuntimeClient;
  readonly #root: DID;
  /** Every name that was ever written, by its space. */
  readonly #names = new Map<DID, Set<string>>();
  readonly #running: Promise<unknown>;
  #waiting: { left: number; resolve(): void } | undefined;
  #stopped = false;

  constructor(client: RuntimeClient, root: DID) {
    this.#client = client;
    this.#root = root;
    this.#running = Promise.all(Array.from({ length: LANES }, (_, lane) => this.#run(lane)));
    this.#running.catch(() => {});
  }

  /** Resolves after so many more steps. */
  async progress(left = 200): Promise<void> {
    const done = new Promise<void>((resolve) => this.#waiting = { left, resolve });
    const ended = this.#running.then(() => Promise.reject(new Error("The load has ended")));
    await soon(Promise.race([done, ended]));
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await soon(this.#running);
  }

  /** Asks the server for each document that was ever written in a space that is left. */
  async readTree(reader: RuntimeClient): Promise<Map<string, string>> {
    const tree = new Map<string, string>();
    const spaces = (await reader.spaces().get()).map(({ space }) => space);
    assertEquals(spaces.length > 1 && spaces.length < this.#names.size, true, "Some were deleted");
    for (const space of spaces) {
      await Promise.all(Array.from(this.#names.get(space) ?? [], async (name) => {
        const value = await cellOf(reader, space, JSON.parse(name)).get();
        if (value) tree.set(`${space} ${name}`, value.text);
      }));
    }
    return tree;
  }

  async write(space: DID, name: Name, text: string): Promise<void> {
    this.#names.set(space, (this.#names.get(space) ?? new Set<string>()).add(JSON.stringify(name)));
    await cellOf(this.#client, space, name).set({ text });
  }

  [Symbol.asyncDispose](): Promise<void> {
    this.#stopped = true;
    return Promise.resolve();
  }

  async #run(lane: number): Promise<void> {
    const [client, root] = [this.#client, this.#root];
    let spaces = [root];
    for (let step = 0; step < MOST_STEPS && !this.#stopped; step++) {
      if (step % 30 === 0) {
        // Two children of three go, with the grandchild.
        if (step % 90 !== 30 && step > 0) await client.deleteSpace(spaces[1]);
        const child = await client.createSpace({ parent: root });
        spaces = [root, child, await client.createSpace({ parent: child })];
      }
      const [space, text] = [spaces[step % 3], `lane ${lane} step ${step}`];
      const nameAt = (step: number) => ({
        collection: step % 2 ? "notes" : undefined,
        id: `${lane}.${step}`,
      });
      await Promise.all([
        this.write(space, nameAt(step), text),
        this.write(root, { id: "hot" }, text),
        step % 30 >= 9 && step % 4 === 0 && cellOf(client, space, nameAt(step - 9)).delete(),
      ]);
      if (this.#waiting && --this.#waiting.left === 0) this.#waiting.resolve();
    }
  }
}

function cellOf(client: RuntimeClient, space: DID, { collection, id }: Name) {
  return collection
    ? client.collection<{ text: string }>(space, collection).cell(id)
    : client.cell<{ text: string }>(space, id);
}
