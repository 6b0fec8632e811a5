import { abortable, type WaitOptions } from "../../protocol/async/abortable.ts";
import type { Commit } from "../../protocol/document/commit.ts";
import { parseDID } from "../../protocol/identity/did.ts";
import { deepFreeze } from "../../protocol/json/json.ts";
import { checkOptions, WAIT_OPTIONS } from "../../protocol/input/options.ts";
import type { SharingRoute } from "../../protocol/access/calls.ts";
import type { Question } from "../../protocol/access/question.ts";
import type { WriteInput } from "../../protocol/errors/write_input.ts";
import type { Core } from "../core/core.ts";

/** Carries a client's sharing calls through its worker. */
export class WorkerRoute implements SharingRoute {
  readonly #core: Core;

  constructor(core: Core) {
    this.#core = core;
  }

  /** Sends a commit in call order with the space's writes. */
  commit(input: WriteInput, options: WaitOptions | undefined, build: () => Commit): Promise<void> {
    const { writes, pending } = this.#core;
    return writes.start(input, options, (ending) => {
      pending.commit(parseDID(input.space, "space"), build(), ending);
    });
  }

  async ask(space: string, question: Question, options: WaitOptions | undefined): Promise<unknown> {
    checkOptions(options, WAIT_OPTIONS, "this method");
    const did = parseDID(space, "space");
    const request = () => this.#core.bridge.call("ask", did, question);
    return deepFreeze(await abortable(options, request));
  }
}
