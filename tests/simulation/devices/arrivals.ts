import type { DID } from "../../../mod.ts";
import { STAMPS_VIEW } from "../../../protocol/document/stamp.ts";
import type { Message, TestLink } from "../../support/network.ts";

/** What has reached one tab from the server, as read off its link. */
export class Arrivals {
  readonly #link: TestLink;
  readonly #updatedAt = new Map<DID, number>();
  readonly #withStamps = new Set<DID>();

  constructor(link: TestLink, now: () => number) {
    this.#link = link;
    link.onArrival = (message) => {
      if (!/^(watch|commit)\//.test(message.type)) return;
      const { space, name } = this.#subjectOf(message);
      this.#updatedAt.set(space, now());
      if (name === STAMPS_VIEW) this.#withStamps.add(space);
    };
  }

  /** Whether the tab's documents may include a write that was made at `time`, with no stamps to tell by. */
  mayInclude(space: DID, time: number): boolean {
    // A real clock does not tell the order of two things within a millisecond.
    return !this.#withStamps.has(space) && (this.#updatedAt.get(space) ?? -Infinity) > time - 1;
  }

  #subjectOf(message: Message): { space: DID; name: string | undefined } {
    const find = (list: string, id: number) =>
      this.#link.sent.flatMap((sent) => sent[list] ?? []).findLast((entry) => entry[0] === id);
    const [, session = message.session, name] = find("watches", message.watch ?? NaN) ?? [];
    return { space: find("sessions", session)[1], name };
  }
}
