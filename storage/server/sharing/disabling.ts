import { ValidationError } from "../../../protocol/errors/errors.ts";
import type { DID } from "../../../protocol/identity/did.ts";
import { revokeAll } from "../commit/publish.ts";
import type { Context } from "../rounds/context.ts";
import { announceGrants, isShutOut } from "../sessions/admission.ts";

/** Disables or enables a principal for the service DID `by`. Call it from a task. */
export async function setDisabled(
  context: Context,
  by: DID,
  { principal, disabled }: { principal: DID; disabled: boolean },
): Promise<void> {
  const { settings: { serviceDids, bars, log }, store } = context;
  if (serviceDids.has(principal)) {
    throw new ValidationError(
      "A service DID can't be disabled: take it out of the server's options",
      { code: "service" },
    );
  }
  await store.write({
    documents: [],
    watermarks: [],
    spaces: [],
    disabled: [{ principal, disabled }],
  });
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
  const changed = disabled.symmetricDifference(settings.bars.disabled);
  settings.bars.disabled = disabled;
  for (const principal of changed.intersection(disabled)) accessFeed.disabled(principal);
  accessFeed.barListeners.emit(changed);
  for (const space of cache.spaces) {
    revokeAll(settings, [...space.sessions.values()].filter((open) => isShutOut(settings, open)));
    announceGrants(settings, space.refused);
  }
}
