/** Takes one sample, in milliseconds. */
export type Trial = (round: number) => Promise<number>;

const figure = (n: number): string => n.toLocaleString("en-US", { maximumSignificantDigits: 3 });

export function print(title: string, value: number, unit = "ms"): void {
  console.log(`${title.padEnd(68)}${figure(value).padStart(8)} ${unit}`);
}

export function printRatio(title: string, ratio: number, most: number): void {
  print(`  ${title}`, ratio, `× (at most ${most}: ${ratio <= most ? "met" : "MISSED"})`);
}

/**
 * Prints and returns each trial's median. They take turns, and turns at going first, so that they share
 * the machine's noise. The first third of the rounds is a warm-up.
 */
export async function medians(rounds: number, trials: Record<string, Trial>): Promise<number[]> {
  const runs = Object.entries(trials).map(([title, trial]) => ({
    title,
    trial,
    samples: [] as number[],
  }));
  for (let round = 0; round < rounds; round++) {
    for (let i = 0; i < runs.length; i++) {
      const { trial, samples } = runs[(round + i) % runs.length];
      const taken = await trial(round);
      if (round >= rounds / 3) samples.push(taken);
    }
  }
  return runs.map(({ title, samples }) => {
    const median = samples.sort((a, b) => a - b)[samples.length >> 1];
    print(title, median);
    return median;
  });
}
