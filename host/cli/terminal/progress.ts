import { writeMessage } from "./output.ts";

/** Milliseconds between reports. Work that ends sooner reports nothing. */
const PERIODS = { terminal: 200, log: 5_000 };

/** Shows on stderr how far long work has come: on a terminal in one line, and in a log now and then. */
export async function withProgress<T>(
  label: string,
  job: (onProgress: (done: number, total: number) => void) => Promise<T>,
): Promise<T> {
  const terminal = Deno.stderr.isTerminal();
  const period = terminal ? PERIODS.terminal : PERIODS.log;
  let due = performance.now() + period;
  let shown = "";
  try {
    return await job((done, total) => {
      if (performance.now() < due || total === 0) return;
      due = performance.now() + period;
      shown = `${label}: ${Math.floor(100 * done / total)}%`;
      writeMessage(shown, terminal ? "\x1b[K\r" : "\n");
    });
  } finally {
    if (terminal && shown) writeMessage("", "\x1b[K");
  }
}
