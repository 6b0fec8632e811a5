import type { DID } from "../../protocol/identity/did.ts";
import { StoreError } from "../../protocol/errors/errors.ts";
import { SLOTS } from "../../protocol/identity/slots.ts";
import type { Arbiter, ArbiterEvents, Standing } from "../../storage/server/cluster/arbiter.ts";
import type { ManualClock } from "../support/manual_clock.ts";

interface Member {
  readonly url: string;
  expires: number;
}

/** What PostgreSQL keeps of the servers that share it. */
export class Leasebook {
  readonly members = new Set<Member>();
  readonly slots = Array.from(
    { length: SLOTS },
    () => ({ owner: undefined as Member | undefined, term: 0 }),
  );
  readonly listeners = new Set<ArbiterEvents>();
  period = { number: 0, startedAt: 0 };

  constructor(readonly clock: ManualClock, readonly disabled: () => readonly DID[]) {}

  fence(member: Member | undefined): Member {
    if (member && this.members.has(member)) return member;
    throw new StoreError("This server has lost its lease", {
      retriable: true,
      outcome: "rejected",
    });
  }

  end(member: Member): void {
    this.members.delete(member);
    for (const slot of this.slots) if (slot.owner === member) slot.owner = undefined;
  }

  renew(member: Member, lease: number): Standing {
    member.expires = this.clock.elapsed + lease;
    for (const other of this.members) if (other.expires < this.clock.elapsed) this.end(other);
    const share = Math.ceil(SLOTS / this.members.size);
    let room = share - this.slots.filter(({ owner }) => owner === member).length;
    for (const slot of this.slots) {
      if (!slot.owner && room-- > 0) [slot.owner, slot.term] = [member, slot.term + 1];
    }
    return {
      share,
      era: this.period.number,
      disabled: this.disabled(),
      peers: [...this.members].map(({ url }) => url).sort(),
      claims: this.slots.flatMap(({ owner, term }, slot) =>
        owner === member ? [[slot, term] as const] : []
      ),
    };
  }
}

/** How one server reaches the database. */
export interface Line {
  /** Carries out a statement there, and brings back its result. */
  call<T>(statement: () => T): Promise<T>;
  /** Brings a notification. */
  hear(job: () => void): void;
}

export class MemoryArbiter implements Arbiter {
  member: Member | undefined;
  readonly #earlier: Member[] = [];

  constructor(readonly book: Leasebook, readonly line: Line) {}

  listen(events: ArbiterEvents): void {
    this.book.listeners.add({
      changed: () => this.line.hear(events.changed),
      doubt: () => this.line.hear(events.doubt),
      access: () => this.line.hear(() => events.access()),
    });
  }

  async join(url: string, lease: number): Promise<void> {
    await this.leave();
    const member = { url, expires: 0 };
    this.#earlier.push(member);
    await this.#change(() =>
      this.book.members.add(member) && (member.expires = this.book.clock.elapsed + lease)
    );
    this.member = member;
  }

  renew(lease: number): Promise<Standing> {
    const { member, book } = this;
    return this.line.call(() => book.renew(book.fence(member), lease));
  }

  release(slots: readonly number[]): Promise<void> {
    const { member, book } = this;
    return this.#change(() => {
      for (const i of slots) if (book.slots[i].owner === member) book.slots[i].owner = undefined;
    });
  }

  async leave(): Promise<void> {
    this.member = undefined;
    if (this.#earlier.length > 0) {
      await this.#change(() => this.#earlier.splice(0).forEach((member) => this.book.end(member)));
    }
  }

  #change(statement: () => void): Promise<void> {
    return this.line.call(() => {
      statement();
      for (const listener of this.book.listeners) listener.changed();
    });
  }
}
