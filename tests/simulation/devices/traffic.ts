import { STATE } from "../../../storage/device/replica/layout.ts";
import { FENCE } from "../../../storage/device/replica/revision_fence.ts";
import type { TestDevice, TestTab } from "../../support/test_device.ts";
import type { Person } from "../../support/world.ts";

interface Source {
  readonly device: TestDevice;
  readonly tabs: readonly { readonly person: Person }[];
  readonly onStored: ((writer: TestTab) => void)[];
}

/**
 * Starts to list a laptop's requests and changes to its store, and returns what reads the list.
 * A tab compares its clock with the stored allowance only once a minute. So if a clock has jumped,
 * each tab may make one late change that stores the allowance and nothing else.
 */
export function watchTraffic(
  { device, tabs, onStored }: Source,
  { hasClockJumped }: { hasClockJumped: boolean },
): () => string[] {
  const sentBefore = tabs.map(({ person }) => person.link.sent.length);
  const changes: string[] = [];
  const excused = new Set<TestTab>();
  const content = contentOf(device);
  onStored.push((writer) => {
    if (contentOf(device) !== content) changes.push("a change to the store");
    else if (!hasClockJumped || excused.has(writer)) changes.push("a save of the allowance");
    else excused.add(writer);
  });
  return () => [
    ...changes,
    ...tabs.flatMap(({ person }, i) => person.link.sent.slice(sentBefore[i]))
      .map(({ type }) => type).filter((type) => type !== "ping" && type !== "pong"),
  ];
}

/** All that the store holds but the allowance and the number of its revision. */
function contentOf({ rows }: TestDevice): string {
  const state = { ...JSON.parse(rows.get(STATE) as string ?? "{}"), revision: 0, allowance: 0 };
  const others = [...rows].filter(([key]) => key !== STATE && !key.startsWith(FENCE));
  return JSON.stringify([state, others]);
}
