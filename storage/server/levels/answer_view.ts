import type { Version } from "../../../protocol/document/commit.ts";
import { View } from "../views/view.ts";

/** Works out an answer from the access lists, with the commits that have been staged so far. */
type Answer = () => string | boolean | null;

/** A short answer about access. Its version is its value, so a reconnect sends nothing unless that has changed. */
export class AnswerView extends View {
  protected readonly stop: () => void;
  readonly #answer: Answer;

  constructor(answer: Answer, stop: () => void) {
    super();
    this.#answer = answer;
    this.stop = stop;
    this.update();
  }

  update(): void {
    const current = this.#answer();
    if (`${current}` !== this.version) this.show([["set", [], current]], `${current}`);
  }

  holds(version: Version | null): boolean {
    return `${this.#answer()}` === version;
  }
}
