import { currentPrincipal, follow } from "@postern/runtime/pattern";

/** A document in the viewer's home space. No member chose this link, so it needs no check. */
export function inMyHome(id: string) {
  return follow({ $link: { space: currentPrincipal()!, id } }, () => true);
}
