import { type DID, parseDID } from "../../../protocol/identity/did.ts";
import type { Json } from "../../../protocol/json/json.ts";
import type { Patch } from "../../../protocol/json/patch.ts";
import type { RunStepInSpace } from "../rounds/steps.ts";
import type { ViewReader } from "../sharing/owner_view.ts";
import type { OwnerViewKind } from "../sharing/owner_views.ts";
import { explain } from "./explain.ts";

/** The view `["explanation", principal]`: `{ explanation }`, as the call `explain` gives it. */
export const EXPLANATION_VIEW: OwnerViewKind = {
  readersFor([principal], asker) {
    const subject = parseDID(principal, "principal");
    return () => new ExplanationReader(subject, asker);
  },
  changedIn: () => [],
};

class ExplanationReader implements ViewReader {
  readonly subject: DID;
  readonly #asker: DID;
  /** The JSON of the explanation that is shown. */
  #shown = "";

  constructor(subject: DID, asker: DID) {
    this.subject = subject;
    this.#asker = asker;
  }

  get bytes(): number {
    return this.#shown.length;
  }

  async read(runStep: RunStepInSpace): Promise<Patch> {
    const who = { asker: this.#asker, principal: this.subject };
    const explanation = await runStep((space, context) => explain(context, space, who));
    const before = this.#shown;
    this.#shown = JSON.stringify(explanation);
    return this.#shown === before ? [] : [["set", ["explanation"], explanation as unknown as Json]];
  }
}
