/** How long `job` takes, in milliseconds. */
export async function time(job: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await job();
  return performance.now() - start;
}

/** Milliseconds to spend on warming up, and then on measuring. */
const WARM_UP = 1_000;
const BUDGET = 2_000;

/** Takes at least `least` samples after a warm-up, and more while there is time. */
export async function sample(one: () => Promise<number>, least = 7): Promise<number[]> {
  const fill = async (budget: number, least: number) => {
    const samples: number[] = [];
    const end = performance.now() + budget;
    while (samples.length < least || (performance.now() < end && samples.length < 2_000)) {
      samples.push(await one());
    }
    return samples;
  };
  await fill(WARM_UP, 2);
  return await fill(BUDGET, least);
}

/** Takes nine samples with no warm-up, which is about as many reconnects as a real client has. */
export async function firstNine(one: () => Promise<number>): Promise<number[]> {
  const samples: number[] = [];
  while (samples.length < 9) samples.push(await one());
  return samples;
}

/** Times `job`, and then rests as long, so that no exchange that follows it runs into the next. */
export async function timeAndRest(job: () => Promise<unknown>): Promise<number> {
  const taken = await time(job);
  await new Promise((resolve) => setTimeout(resolve, taken));
  return taken;
}

/** Samples of how many things a second `job` does, given that each run does `count`. */
export function rate(count: number, job: () => Promise<unknown>): Promise<number[]> {
  return sample(async () => 1000 * count / await time(job));
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
