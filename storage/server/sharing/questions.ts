import type { QuestionMessage } from "../../../protocol/wire/client_messages.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { AuthorizationError, ValidationError } from "../../../protocol/errors/errors.ts";
import type { HistoryPage } from "../../../protocol/access/history.ts";
import { announceGrants, shutOut } from "../sessions/admission.ts";
import type { Context } from "../rounds/context.ts";
import { exportPage } from "../export/export_page.ts";
import { revokeAll } from "../commit/publish.ts";
import type { Store } from "../store/store.ts";
import type { Tasks } from "../rounds/tasks.ts";
import { acceptInvite, listInvites } from "./invites.ts";

/** Answers what a principal asks without a session. */
export function answerQuestion(
  tasks: Tasks,
  { principal, space, question }: Omit<QuestionMessage, "type" | "id">,
): Promise<unknown> {
  const asOwner = { principal, space, needs: "OWNER" } as const;
  switch (question.kind) {
    case "accept":
      return tasks.withSpace(
        { space, principal },
        (found, context) => acceptInvite(context, found, { principal, secret: question.secret }),
      );
    case "invites":
      return tasks.inSpace(asOwner, (found, context) => listInvites(context, found));
    case "history":
      return tasks.inSpace(asOwner, (_found, { store }) => readHistory(store, space, question));
    case "export":
      return tasks.inSpace(
        asOwner,
        (_found, context) => exportPage(context, { space, principal, after: question.after }),
      );
    case "disable":
      return tasks.add((context) => disable(context, principal, question).then(() => context))
        .then(({ ownership }) => question.disabled ? ownership.allHaveHeard() : undefined);
  }
}

async function readHistory(
  store: Store,
  space: DID,
  { limit, before = Number.MAX_SAFE_INTEGER }: { limit: number; before?: number },
): Promise<HistoryPage> {
  const entries = await store.readHistory({ space, before, limit: limit + 1 });
  const items = entries.slice(0, limit).map(({ grantee, level, cause, by, at, until }) => ({
    principal: grantee,
    level,
    cause,
    by: by ?? undefined,
    at: at ?? undefined,
    until: until ?? undefined,
  }));
  return { items, next: entries.length > limit ? `${entries[limit - 1].position}` : undefined };
}

async function disable(
  context: Context,
  by: DID,
  { principal, disabled }: { principal: DID; disabled: boolean },
): Promise<void> {
  const { settings: { serviceDids, bars, log }, store } = context;
  if (!serviceDids.has(by)) {
    throw new AuthorizationError("Only a service DID can disable or enable a principal", {
      code: "service",
    });
  }
  if (serviceDids.has(principal)) {
    throw new ValidationError(
      "A service DID can't be disabled: take it out of the server's options",
      { code: "service" },
    );
  }
  await store.write({ documents: [], marks: [], spaces: [], disabled: [{ principal, disabled }] });
  log({ event: disabled ? "principal.disabled" : "principal.enabled", principal, by });
  bars.changedHere.push(principal);
  const changed = new Set([principal]);
  applyDisabled(
    context,
    disabled ? bars.disabled.union(changed) : bars.disabled.difference(changed),
  );
}

/** Revokes and readmits in every space at once. Call it from a task. */
export function applyDisabled(
  { settings, cache, accessFeed }: Context,
  disabled: ReadonlySet<DID>,
): void {
  for (const principal of disabled.difference(settings.bars.disabled)) accessFeed.wake(principal);
  settings.bars.disabled = disabled;
  for (const space of cache.spaces) {
    revokeAll(settings, shutOut(settings, space, space.list));
    announceGrants(settings, space);
  }
}
