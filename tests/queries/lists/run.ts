// One seed's run: an owner and a guest keep lists and counts open in an organisation, while they
// write, page on, lose their connections, and the guest's access comes and goes.
import { assertEquals } from "@std/assert";
import type { DID, Schema } from "../../../mod.ts";
import { seededRandom } from "../../support/manual_clock.ts";
import { GuestAccess } from "./access.ts";
import { Books, type Write } from "./books.ts";
import { Cases, DEFAULTS, storedForm, VERSIONED, WITH_DEFAULTS } from "./cases.ts";
import type { Site } from "./sites.ts";
import { Viewer } from "./viewer.ts";

/** Runs `rounds` random rounds, and throws at the first difference from the model. */
export async function checkLists(site: Site, seed: number, rounds = 12): Promise<void> {
  const story: string[] = [];
  try {
    const run = await Run.start(site, seed, story);
    for (let round = 0; round < rounds; round++) await run.round();
  } catch (cause) {
    throw new Error(`Seed ${seed} failed after: ${story.join("; ")}`, { cause });
  }
}

class Run {
  /** The books after each write of this round. */
  #history: Books[];
  #hasGranted = false;
  readonly #access = new GuestAccess();

  private constructor(
    readonly site: Site,
    readonly cases: Cases,
    readonly spaces: DID[],
    readonly schema: Schema | undefined,
    readonly owner: Viewer,
    readonly guest: Viewer,
    readonly story: string[],
    books: Books,
  ) {
    this.#history = [books];
  }

  static async start(site: Site, seed: number, story: string[]): Promise<Run> {
    const cases = new Cases(seededRandom(seed));
    const members = [await site.join("alice"), await site.join("bob")];
    const org = await site.until(members[0].client.createSpace());
    const schema = cases.one([undefined, undefined, WITH_DEFAULTS, VERSIONED]);
    const setting = { site, cases, org, spaces: [org], schema };
    const [owner, guest] = members.map((member) => new Viewer(member, setting));
    const books = new Books(schema ? DEFAULTS : {});
    const run = new Run(site, cases, setting.spaces, schema, owner, guest, story, books);
    owner.readable.add(org);
    run.#access.add(org);
    await run.#fill(org, 5);
    // A collection gets indexes above 256 items.
    for (const size of [cases.one([20, 254, 300, 300]), 12]) await run.#addProject(size);
    for (let i = 0; i < 8; i++) for (const viewer of [owner, guest]) viewer.open();
    await run.#catchUp();
    return run;
  }

  async round(): Promise<void> {
    await (this.cases.chance(0.3) ? this.#stayAway() : this.#work());
    await this.#catchUp();
  }

  get #books(): Books {
    return this.#history.at(-1)!;
  }

  /** One of the two writes, and some other things happen before the writes are answered. */
  async #work(): Promise<void> {
    const { cases, owner, guest, site } = this;
    const anyone = () => cases.one([owner, guest]);
    const [writer, pager] = [anyone(), anyone()];
    const changed = writer === owner && cases.chance(0.4)
      ? cases.one(this.#access.changeable)
      : undefined;
    const paging = changed ? [] : pager.lists.filter(() => cases.chance(0.3));
    const waits: Promise<unknown>[] = paging.map((list) => list.more());
    // A list that is growing has a length that the check of pending writes can't know.
    const [writes, check] = paging.length > 0 && pager === writer
      ? [writer.write(this.#books)]
      : writer.writeAndLook(this.#books);
    this.story.push(
      `${this.#nameOf(writer)} writes, ${this.#nameOf(pager)} pages ${paging.length}`,
    );
    if (changed) waits.push(this.#toggleAccess(changed));
    if (paging.length === 0) cases.some(0, 3, () => anyone().open());
    if (cases.chance(0.3)) {
      await site.until(writes[0]?.outcome ?? Promise.resolve());
      const restarts = site.restart && cases.chance(0.3);
      this.story.push(restarts ? "restart" : "drop");
      if (restarts) site.restart!();
      else anyone().member.drop();
    }
    await site.until(Promise.all([...waits, this.#record(writes, writer)]));
    check?.(true);
    if (cases.chance(0.1)) await this.#addProject(6);
  }

  /** The guest writes offline, while the owner writes too and may change the guest's access. */
  async #stayAway(): Promise<void> {
    const { cases, owner, guest, site } = this;
    this.story.push("the guest is away");
    guest.member.isBlocked = true;
    guest.member.drop();
    await site.when(guest.member.client.connection, ({ status }) => status !== "online");
    if (guest.member.reload && cases.chance(0.6)) {
      this.story.push("reload");
      await guest.reload(this.#books);
    }
    const changed = cases.chance(0.5) ? cases.one(this.#access.changeable) : undefined;
    const [writes, check] = guest.writeAndLook(this.#books, !changed);
    await site.until(this.#record(owner.write(this.#books), owner));
    if (changed) await site.until(this.#toggleAccess(changed));
    guest.member.isBlocked = false;
    await site.until(this.#record(writes, guest));
    check(false);
  }

  /** Waits for the writes' answers, and enters those that were applied. */
  async #record(writes: readonly Write[], writer: Viewer): Promise<void> {
    for (const write of writes) {
      const outcome = await write.outcome;
      if (write.needsItem && !this.#books.has(write.space, write.id)) continue;
      assertEquals(outcome, writer.readable.has(write.space) ? "applied" : "rejected");
      if (outcome === "applied") this.#history.push(this.#books.after([write]));
    }
  }

  #toggleAccess(space: DID): Promise<unknown> {
    const [{ client }, { member }] = [this.owner.member, this.guest];
    const change = this.#access.toggle(space);
    this.guest.readable = this.#access.readable;
    this.story.push(`${change} in space ${this.spaces.indexOf(space)}`);
    if (change === "revoke") return client.revokeSpaceAccess(space, member.client.principal);
    this.#hasGranted = true;
    return client.grantSpaceAccess(space, member.client.principal, "WRITE");
  }

  async #addProject(size: number): Promise<void> {
    const { owner, guest, site, spaces, cases } = this;
    const grants = { [guest.member.client.principal]: "WRITE" } as const;
    const parent = cases.one(this.#access.parents);
    if (!parent) return;
    const space = await site.until(owner.member.client.createSpace({ parent, grants }));
    this.story.push(`a project of ${size}`);
    spaces.push(space);
    this.#access.add(space, parent);
    for (const viewer of [owner, guest]) viewer.readable.add(space);
    await this.#fill(space, size);
  }

  async #fill(space: DID, size: number): Promise<void> {
    const items = Array.from({ length: size }, (_, i) => [`i${i}`, this.cases.item()] as const);
    const stored = items.map(([, item]) =>
      this.schema === VERSIONED ? storedForm(item, this.cases.one([1, 2])) : item
    );
    await this.site.until(this.owner.member.client.transact(space, (tx) => {
      items.forEach(([id], i) => tx.item("issues", id).set(stored[i]));
    }));
    const writes = items.map(([id, item]) => ({ space, id, needsItem: false, change: () => item }));
    this.#history.push(this.#books.after(writes));
  }

  async #catchUp(): Promise<void> {
    await this.owner.catchUp(this.#history, false);
    await this.guest.catchUp(this.#history, this.#hasGranted);
    [this.#history, this.#hasGranted] = [[this.#books], false];
  }

  #nameOf(viewer: Viewer): string {
    return viewer === this.owner ? "the owner" : "the guest";
  }
}
