// One seed's run: an owner and a guest keep lists and counts open in an organisation, while they
// write, page on, lose their connections, and the guest's access comes and goes.
import { assertEquals } from "@std/assert";
import type { DID } from "../../../mod.ts";
import { seededRandom } from "../../support/manual_clock.ts";
import { Books, type Write } from "./books.ts";
import { Cases, DEFAULTS, storedForm, VERSIONED, WITH_DEFAULTS } from "./cases.ts";
import { Organisation } from "./organisation.ts";
import type { Site } from "./sites.ts";
import { type Setting, Viewer } from "./viewer.ts";

export interface RunOptions {
  readonly rounds?: number;
  /** How many items the largest project starts with. */
  readonly size?: number;
}

/** Throws at the first difference from the model. */
export async function checkLists(site: Site, seed: number, options: RunOptions = {}) {
  const cases = new Cases(seededRandom(seed));
  const schema = cases.one([undefined, undefined, WITH_DEFAULTS, VERSIONED]);
  // A collection gets indexes above 256 items.
  const { rounds = 12, size = cases.one([20, 254, 300, 300]) } = options;
  const setting = { site, cases, schema, org: new Organisation() };
  const owner = new Viewer("owner", await site.join("alice"), setting);
  const run = new Run(setting, owner, new Viewer("guest", await site.join("bob"), setting));
  try {
    await run.start(size);
    for (let round = 0; round < rounds; round++) await run.round();
  } catch (cause) {
    throw new Error(`Seed ${seed} failed after: ${run.story.join("; ")}`, { cause });
  }
}

class Run {
  readonly story: string[] = [];
  readonly #setting: Setting;
  readonly #owner: Viewer;
  readonly #guest: Viewer;
  /** The books after each write of this round. */
  #history: Books[];
  #hasGranted = false;

  constructor(setting: Setting, owner: Viewer, guest: Viewer) {
    this.#setting = setting;
    this.#owner = owner;
    this.#guest = guest;
    this.#history = [new Books(setting.schema ? DEFAULTS : {})];
  }

  async start(size: number): Promise<void> {
    await this.#addSpace(5);
    for (const length of [size, 12]) await this.#addProject(length);
    for (let i = 0; i < 8; i++) for (const viewer of [this.#owner, this.#guest]) viewer.open();
    await this.#catchUp();
  }

  async round(): Promise<void> {
    const { cases } = this.#setting;
    await (cases.chance(0.3) ? this.#stayAway() : this.#work());
    if (cases.chance(0.1)) await this.#addProject(6);
    await this.#catchUp();
    if (cases.chance(0.2)) await cases.one([this.#owner, this.#guest]).readOn(this.#books);
  }

  get #books(): Books {
    return this.#history.at(-1)!;
  }

  /** One of the two writes, and some other things happen before the writes are answered. */
  async #work(): Promise<void> {
    const { cases, site } = this.#setting;
    const anyone = () => cases.one([this.#owner, this.#guest]);
    const [writer, pager] = [anyone(), anyone()];
    const changesAccess = writer === this.#owner && cases.chance(0.4);
    const paging = changesAccess ? [] : pager.lists.filter(() => cases.chance(0.3));
    const waits: Promise<unknown>[] = paging.map((list) => list.more());
    // A list that is growing has a length that the check of pending writes can't know.
    const [writes, check] = paging.length > 0 && pager === writer
      ? [writer.write(this.#books)]
      : writer.writeAndLook(this.#books);
    this.story.push(`the ${writer.role} writes, the ${pager.role} pages ${paging.length}`);
    if (changesAccess) waits.push(this.#toggleAccess());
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
  }

  /** The guest writes offline, while the owner writes too and may change the guest's access. */
  async #stayAway(): Promise<void> {
    const [{ cases, site }, owner, guest] = [this.#setting, this.#owner, this.#guest];
    this.story.push("the guest is away");
    guest.member.isBlocked = true;
    guest.member.drop();
    await site.when(guest.member.client.connection, ({ status }) => status !== "online");
    if (guest.member.reload && cases.chance(0.6)) {
      this.story.push("reload");
      await guest.reload(this.#books);
    }
    const changesAccess = cases.chance(0.5);
    const [writes, check] = guest.writeAndLook(this.#books, !changesAccess);
    await site.until(this.#record(owner.write(this.#books), owner));
    if (changesAccess) await site.until(cases.chance(0.2) ? this.#delete() : this.#toggleAccess());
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

  #toggleAccess(): Promise<unknown> {
    const { cases, org } = this.#setting;
    const [{ client }, { principal }] = [this.#owner.member, this.#guest.member.client];
    const space = cases.one(org.changeable);
    const change = org.toggleGuest(space);
    this.story.push(`${change} in space ${org.spaces.indexOf(space)}`);
    if (change === "revoke") return client.revokeSpaceAccess(space, principal);
    this.#hasGranted = true;
    return client.grantSpaceAccess(space, principal, "WRITE");
  }

  /** The root and the largest project stay. */
  async #delete(): Promise<void> {
    const { cases, org } = this.#setting;
    const space = cases.one(org.spaces.slice(2));
    if (!this.#owner.readable.has(space)) return;
    this.story.push(`deletion of space ${org.spaces.indexOf(space)}`);
    await this.#owner.member.client.deleteSpace(space);
    org.delete(space);
  }

  async #addProject(size: number): Promise<void> {
    const { cases, org } = this.#setting;
    if (org.parents.length > 0) await this.#addSpace(size, cases.one(org.parents));
  }

  async #addSpace(size: number, parent?: DID): Promise<void> {
    const [{ cases, site, org, schema }, { client }] = [this.#setting, this.#owner.member];
    this.story.push(`a space of ${size}`);
    const grants = parent && { [this.#guest.member.client.principal]: "WRITE" as const };
    const space = await site.until(client.createSpace({ parent, grants }));
    org.add(space, parent);
    const items = Array.from({ length: size }, (_, i) => [`i${i}`, cases.item()] as const);
    const stored = items.map(([, item]) =>
      schema === VERSIONED ? storedForm(item, cases.one([1, 2])) : item
    );
    await site.until(client.transact(space, (tx) => {
      items.forEach(([id], i) => tx.item("issues", id).set(stored[i]));
    }));
    const writes = items.map(([id, item]) => ({ space, id, needsItem: false, change: () => item }));
    this.#history.push(this.#books.after(writes));
  }

  async #catchUp(): Promise<void> {
    await this.#owner.catchUp(this.#history, false);
    await this.#guest.catchUp(this.#history, this.#hasGranted);
    [this.#history, this.#hasGranted] = [[this.#books], false];
  }
}
