import type { Stop } from "../../protocol/async/listeners.ts";

type Page = EventTarget & { readonly hidden: boolean; readonly defaultView: EventTarget };

/** Each may be the last event that a page gets. */
const EVENTS = ["beforeunload", "pagehide", "visibilitychange"];

const page = () => (globalThis as { document?: Page }).document;

/** A hidden page's timers are slowed down, and it can be discarded without an event. */
export function isPageHidden(): boolean {
  return !!page()?.hidden;
}

/** Calls `listener` when the page is hidden or about to close, ahead of the app's own listeners. */
export function onPageLeave(listener: () => void): Stop {
  const [view, options] = [page()?.defaultView, { capture: true }];
  for (const type of EVENTS) view?.addEventListener(type, listener, options);
  return () => EVENTS.forEach((type) => view?.removeEventListener(type, listener, options));
}
