/** Returns a function that schedules `job`. All requests made in one tick share one run. */
export function oncePerTick(
  job: () => void,
  defer: (run: () => void) => void = (run) => void Promise.resolve().then(run),
): () => void {
  let requested = false;
  const run = () => {
    requested = false;
    job();
  };
  return () => {
    if (requested) return;
    requested = true;
    defer(run);
  };
}
