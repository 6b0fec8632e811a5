import type { RenderOperation } from "../../protocol/pieces/render_messages.ts";

/** The props of the `span` that stands where something could not be rendered. */
export const FAILURE_PROPS = {
  class: "postern-error",
  role: "alert",
  children: "This could not be shown",
} as const;

/** All that a mount shows in a worker without the renderer. */
export function withoutRenderer(): RenderOperation[] {
  const { children, ...attributes } = FAILURE_PROPS;
  return [
    ["error", "The default worker has no patterns: connect with one that calls exposeRuntime"],
    ["element", 1, 0, 0, "span"],
    ...Object.entries(attributes).map(([name, value]) => ["attribute", 1, name, value] as const),
    ["text", 2, 1, 0, children],
  ];
}
