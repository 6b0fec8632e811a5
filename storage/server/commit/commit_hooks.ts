import type { CommitHook } from "./commit_hook.ts";

type ByPart = { readonly [Part in keyof CommitHook]-?: Required<Pick<CommitHook, Part>>[] };

/** For each part of a commit, the hooks that have it, so that a commit spends no time on the others. */
export class CommitHooks implements ByPart {
  readonly intercept: ByPart["intercept"] = [];
  readonly needs: ByPart["needs"] = [];
  readonly decide: ByPart["decide"] = [];
  readonly rewrite: ByPart["rewrite"] = [];
  readonly check: ByPart["check"] = [];
  readonly review: ByPart["review"] = [];
  readonly derive: ByPart["derive"] = [];
  readonly written: ByPart["written"] = [];
  readonly finished: ByPart["finished"] = [];

  /** Hooks are called in the order in which they were added. */
  push(...hooks: CommitHook[]): void {
    for (const [part, list] of Object.entries(this) as [keyof CommitHook, CommitHook[]][]) {
      list.push(...hooks.filter((hook) => hook[part]));
    }
  }
}
