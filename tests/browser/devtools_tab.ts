// A tab of Chromium, driven through the DevTools protocol alone. Playwright has every page act as if it
// were in front, and such a page can't be frozen.

interface Reply {
  readonly error?: { message: string };
  readonly result: { result: { value: unknown }; exceptionDetails?: unknown };
}

export type Tab = Awaited<ReturnType<typeof openDevToolsTab>>;

/** Opens a tab at `url`, and resolves when its page has loaded. */
export async function openDevToolsTab(devToolsUrl: string, url: string) {
  const target = await (await fetch(`${devToolsUrl}/json/new`, { method: "PUT" })).json();
  const socket = new WebSocket(target.webSocketDebuggerUrl);
  /** By a call's number, or an event's name. */
  const waiting = new Map<number | string, (reply: Reply) => void>();
  const next = (key: number | string) => new Promise<Reply>((resolve) => waiting.set(key, resolve));
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    waiting.get(message.id ?? message.method)?.(message);
  };
  await new Promise((resolve) => socket.onopen = resolve);
  const send = async (method: string, params: object = {}) => {
    const id = waiting.size + 1;
    socket.send(JSON.stringify({ id, method, params }));
    const { error, result } = await next(id);
    if (!error && !result.exceptionDetails) return result;
    throw new Error(`${method} failed: ${JSON.stringify([params, error ?? result.result])}`);
  };
  await send("Page.enable");
  await Promise.all([next("Page.loadEventFired"), send("Page.navigate", { url })]);
  return {
    send,
    async evaluate<T = unknown>(expression: string): Promise<T> {
      const options = { expression, awaitPromise: true, returnByValue: true };
      return (await send("Runtime.evaluate", options)).result.value as T;
    },
    freeze: () => send("Page.setWebLifecycleState", { state: "frozen" }),
    thaw: () => send("Page.setWebLifecycleState", { state: "active" }),
  };
}
