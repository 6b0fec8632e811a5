import { fromErrorData, toErrorData } from "../../../protocol/errors/error_data.ts";
import { isDenial, quote, ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { refuseBarred } from "../access/policy.ts";
import { PrincipalSpaces } from "../directory/principal_spaces.ts";
import type { MemoryServer } from "../memory_server.ts";
import type { RunStep } from "../rounds/steps.ts";
import type { LoggedAccess } from "../store/store.ts";
import { MemoryCharge } from "../views/memory_charge.ts";
import type { EventStream } from "./event_stream.ts";

/** A place in the access log, and the store's generation, since a restored log uses places again. */
const ACCESS_ID = /^(\d{1,15})(?:\.([\w-]{1,64}))?$/;

/** Where a stream is to go on. `"reset"` if the id is of another generation of the store. */
export function resumePoint(given: string, generation: string): number | "reset" {
  const [, place, origin = ""] = ACCESS_ID.exec(given) ?? [];
  if (place) return origin === generation || given === "0" ? Number(place) : "reset";
  throw new ValidationError(`Last-Event-ID must be an id from this stream: got ${quote(given)}`, {
    code: "option",
  });
}

/** Sends a principal each change of their level in any space, in the order of the access log. */
export class AccessStream {
  readonly #server: MemoryServer;
  readonly #stream: EventStream;
  readonly #principal: DID;
  readonly #charge: MemoryCharge;
  /** Set once the server has no memory for it. */
  #refusal: Error | undefined;
  #spaces: PrincipalSpaces | undefined;
  /** The work so far. Each piece waits for the one before. */
  #work: Promise<void> = Promise.resolve();
  #isWoken = false;

  constructor(server: MemoryServer, stream: EventStream, principal: DID) {
    this.#server = server;
    this.#stream = stream;
    this.#principal = principal;
    this.#charge = new MemoryCharge(server.context.views.memory, principal, (error) => {
      this.#fail(this.#refusal = fromErrorData(error));
    });
    stream.onEnd(() => this.#charge[Symbol.dispose]());
    stream.onEnd(() => this.#spaces?.[Symbol.dispose]());
    const checkBar = () => this.#runStep(() => Promise.resolve()).catch(this.#fail);
    stream.onEnd(server.context.accessFeed.onDisabled(principal, checkBar));
  }

  /** Resolves once it has its place in the log. Without `from` it starts at the end. */
  start(from: number | "reset" | undefined): Promise<void> {
    const started = this.#open(from);
    this.#work = started.catch(this.#fail);
    return started;
  }

  readonly #runStep: RunStep = (step) =>
    this.#server.tasks.add((context) => {
      refuseBarred(context.settings, this.#principal);
      this.#charge.set(this.#spaces?.bytes ?? 0);
      return this.#refusal ? Promise.reject(this.#refusal) : step(context);
    }, this.#principal);

  /** Unless it is a denial, the stream just ends, and the client resumes it. */
  readonly #fail = (error: unknown): void => {
    if (isDenial(error)) {
      this.#stream.send({ type: "denied", data: JSON.stringify(toErrorData(error)) });
    }
    this.#stream.end();
  };

  readonly #wake = (): void => {
    if (this.#isWoken) return;
    this.#isWoken = true;
    this.#work = this.#work.then(() => this.#sendNews()).catch(this.#fail);
  };

  async #open(from: number | "reset" | undefined): Promise<void> {
    const { follower } = this.#server.parts.directories;
    const owner = { follower, runStep: this.#runStep, wake: this.#wake, fail: this.#fail };
    this.#spaces?.[Symbol.dispose]();
    if (this.#stream.hasEnded) return;
    const spaces = this.#spaces = new PrincipalSpaces(this.#principal, owner);
    await spaces.open(typeof from === "number" ? from : undefined);
    if (typeof from !== "number") {
      // It gives a client that has seen no event yet a place to resume from.
      return this.#stream.send({ type: from ?? "ready", id: this.#id, data: "null" });
    }
    // The span is read last, since another server may prune the log meanwhile.
    const { horizon } = await this.#runStep(({ store }) => store.readLogSpan());
    if (from < horizon) await this.#open("reset");
  }

  async #sendNews(): Promise<void> {
    this.#isWoken = false;
    const [spaces, stream] = [this.#spaces!, this.#stream];
    while (!stream.hasEnded) {
      await this.#runStep(() => Promise.resolve());
      const { entries: [entry], changes } = await spaces.advance(1);
      if (!entry) return;
      const level = spaces.levels.get(entry.space) ?? null;
      if (this.#restates(entry, !!level)) changes.set(entry.space, level);
      let left = changes.size;
      for (const [space, level] of changes) {
        // One entry can change many spaces. A client that is cut off among them is sent them all again.
        const id = --left === 0 ? this.#id : undefined;
        stream.send({
          type: level ? "grant" : "revoke",
          id,
          data: JSON.stringify({
            space,
            level,
            parent: level ? spaces.parentOf(space) : undefined,
          }),
        });
      }
      // It resumes from where it got to.
      if (stream.backlog > this.#server.context.settings.limits.backlogBytes) stream.end();
    }
  }

  /** The principal's own entry is news even if their level stays: its end may have moved, or they came in by `"*"`. */
  #restates({ grantee, level, was }: LoggedAccess, isAdmitted: boolean): boolean {
    return grantee === this.#principal && !!level === isAdmitted && (!!level || was !== "NONE");
  }

  get #id(): string | number {
    const [{ generation }, { position }] = [this.#server.facade, this.#spaces!];
    return generation ? `${position}.${generation}` : position;
  }
}
