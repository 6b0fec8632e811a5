/** Calls `listener` when the page gets focus or becomes visible, until `signal` aborts. */
export function onPageReturn(listener: () => void, signal: AbortSignal): void {
  // Node's global object is no event target, and only a page has a document.
  globalThis.addEventListener?.("focus", () => listener(), { signal });
  const page = (globalThis as { document?: EventTarget & { hidden: boolean } }).document;
  page?.addEventListener("visibilitychange", () => page.hidden || listener(), { signal });
}
