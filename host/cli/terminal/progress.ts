import { isTerminal, STDERR, writeMessage } from "./output.ts";

/** Milliseconds between reports. Work that ends sooner reports nothing. */
const PERIODS = { terminal: 200, log: 5_000 };

/** Shows on stderr the text that long work gives: on a terminal in one line, and in a log now and then. */
export async function withStatusLine<T>(
  job: (show: (text: () => string) => void) => Promise<T>,
): Promise<T> {
  const terminal = isTerminal(STDERR);
  const period = terminal ? PERIODS.terminal : PERIODS.log;
  let due = performance.now() + period;
  let shown = "";
  try {
    return await job((text) => {
      if (performance.now() < due) return;
      due = performance.now() + period;
      writeMessage(shown = text(), terminal ? "\x1b[K\r" : "\n");
    });
  } finally {
    if (terminal && shown) writeMessage("", "\x1b[K");
  }
}

/** Shows how far long work has come, as a percentage. */
export function withProgress<T>(
  label: string,
  job: (onProgress: (done: number, total: number) => void) => Promise<T>,
): Promise<T> {
  return withStatusLine((show) =>
    job((done, total) => {
      if (total > 0) show(() => `${label}: ${Math.floor(100 * done / total)}%`);
    })
  );
}
