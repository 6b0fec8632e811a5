import { setImmediate } from "node:timers";

/**
 * While Deno has immediates to run, it polls its sockets only on every 61st turn of the event loop. A timer
 * is no substitute: it takes two milliseconds, and if it is overdue by the time the thread is free, it fires
 * without a poll.
 */
const TURNS = 62;

/** Runs `job` once the thread has read the sockets that are ready. That takes about 0.1 ms. */
export function afterIo(job: () => void, defer: (job: () => void) => void = setImmediate): void {
  let left = TURNS;
  const turn = () => --left < 0 ? job() : defer(turn);
  turn();
}
