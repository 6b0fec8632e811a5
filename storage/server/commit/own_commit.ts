import { StoreError } from "../../../protocol/errors/errors.ts";
import type { Context } from "../rounds/context.ts";
import type { StagedChanges } from "./commit_hook.ts";
import { type Effects, publishAround, publishEffects } from "./publish.ts";
import type { Space } from "../cache/space.ts";
import { Stage } from "./stage.ts";
import type { AccessEffects } from "./staged_access.ts";
import { interrupt, writeFailure } from "../rounds/store_failure.ts";
import type { Changes } from "../store/store.ts";

/**
 * Commits what the server has decided on, in its spaces' logs like anyone's commit. `decide` returns
 * the effects in each of `spaces`. Call it from a lane or a task, with what it reads loaded. The
 * store takes `also` in the same write.
 */
export async function commitOwn(
  context: Context,
  decide: (stage: Stage, space: Space) => Effects,
  { spaces, also }: { spaces: readonly Space[]; also?: Partial<Changes> },
): Promise<void> {
  const stage = new Stage(context);
  const effects: Effects[] = [];
  let access: AccessEffects;
  let summary: StagedChanges;
  try {
    access = stage.access.together(() => {
      for (const space of spaces) effects.push(decide(stage, space));
    });
    summary = stage.summary();
    await context.store.write({ ...stage.changes(summary), ...also });
  } catch (error) {
    stage.finish(false);
    if (error instanceof StoreError && !writeFailure(error)) {
      for (const space of spaces) interrupt(context, space);
    }
    throw error;
  }
  stage.finish(true);
  const tellViews = await context.views.committed(summary);
  publishAround(context.settings, access, () => {
    spaces.forEach((space, i) => publishEffects(context.settings, space, effects[i]));
  });
  tellViews(() => new Map());
}
