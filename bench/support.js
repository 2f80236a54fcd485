import { readFileSync } from "node:fs";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const mapValues = async (object, change) =>
  Object.fromEntries(await Promise.all(Object.entries(object).map(async ([key, value]) => [key, await change(value)])));

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Samples each contender once a round, in an order that rotates, so that all meet the same noise. */
export async function interleave(rounds, contenders) {
  const entries = Object.entries(contenders);
  const samples = Object.fromEntries(entries.map(([name]) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const index of entries.keys()) {
      const [name, sample] = entries[(index + round) % entries.length];
      samples[name].push(await sample());
    }
  }
  return samples;
}

/**
 * Prints medians, ranges, and the median ratio to the first contender's sample of the same round. A machine's speed
 * drifts, which moves a ratio of two medians by more than the gaps that are measured.
 */
export function report(title, unit, samples) {
  const [floor] = Object.values(samples);
  const round = (value) => value.toFixed(value < 100 ? 1 : 0);
  console.log(`\n${title}`);
  for (const [name, values] of Object.entries(samples)) {
    const ratio = median(values.map((value, index) => value / floor[index]));
    const range = values.length > 1 ? `${round(Math.min(...values))}-${round(Math.max(...values))}` : "";
    console.log(
      `  ${name.padEnd(30)}${round(median(values)).padStart(8)} ${unit.padEnd(3)}${range.padStart(14)}  ${ratio.toFixed(2)}x`,
    );
  }
}

/** A process's proportional memory, and the part of it that no file backs, in MB. Linux only. */
export function memoryOf(pid) {
  const rollup = readFileSync(`/proc/${pid}/smaps_rollup`, "utf8");
  const megabytes = (field) => Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(rollup)[1]) / 1024;
  return { pss: megabytes("Pss"), anonymous: megabytes("Pss_Anon") };
}

/** The CPU time that a process has had, over all its threads, in ms. Linux only. */
export function cpuOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
