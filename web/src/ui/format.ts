// Numbers as the terminal summary writes them.
// tests/unit/units.tsv holds this file and src/base/units.c to the same cases.

/** `from` is the least value shown in this unit, if larger than `size`. */
type Rung = [name: string, size: number, from?: number];

const powers = (step: number, names: string[]): Rung[] => names.map((name, i) => [name, step ** i]);
const metric = (unit: string, prefixes: string[]): Rung[] => powers(1000, ["", ...prefixes].map((prefix) => prefix + unit));
const counts = (unit: string, prefixes: string[]): Rung[] =>
  metric(unit, prefixes).map(([name, size]) => [name, size, size === 1000 ? 1e5 : size]);

const LADDERS: Record<string, Rung[] | undefined> = {
  "s": [["ns", 1e-9], ["µs", 1e-6], ["ms", 1e-3], ["s", 1], ["min", 60, 600], ["h", 3600, 7200]],
  "byte": powers(1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]),
  "byte/s": metric("B/s", [..."kMGTP"]),
  "J": [["J", 1], ["Wh", 3600], ["kWh", 3.6e6], ["MWh", 3.6e9]],
  "flop": metric("FLOP", [..."kMGTPEZ"]),
  "flop/s": metric("FLOP/s", [..."kMGTPE"]),
  "count": counts("", [..."kMGTPE"]),
  "count/s": counts("/s", [..."kMGTP"]),
};

/** A value that would be rounded up to the next rung stands on it: 1.00 s, and not 1000 ms. */
function rungFor(unit: string, size: number): Rung {
  const [lowest = [unit, 1], ...higher] = LADDERS[unit] ?? [];
  return higher.reduce((rung, next) => (size >= (next[2] ?? next[1]) - rung[1] / 2 ? next : rung), lowest);
}

/** Like printf, and unlike toFixed, it rounds an exact half to the even digit. */
function fixed(value: number, decimals: number): string {
  const isHalf = Math.abs(value * 2 ** (decimals + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** decimals) / 2)) / 10 ** decimals : value).toFixed(decimals);
}

function show(value: number, unit: string): string {
  const [name, divisor] = rungFor(unit, Math.abs(value) || 1);
  const size = Math.abs(value / divisor);
  const digits = fixed(value / divisor, size === 0 ? 0 : Number(size < 99.95) + Number(size < 9.995));
  const isPlainCount = name === "" || name === "/s";
  return isPlainCount ? `${size < 1 ? ratio(value) : Number(digits)}${name}` : `${digits} ${name}`;
}

/** A label, and its place from 0 to 1. */
export interface Tick {
  at: number;
  text: string;
}

const TIME_UNITS: [name: string, seconds: number, from: number][] = [
  ["d", 86400, 4 * 86400], ["h", 3600, 3 * 3600], ["min", 60, 300], ["s", 1, 1], ["ms", 1e-3, 1e-3],
  ["µs", 1e-6, 1e-6], ["ns", 1e-9, 0],
];
const MOST_TIME_STEPS = 5;

/** Round times within `span` seconds from `start`, all in one unit. */
export function timeTicks(span: number, start = 0): Tick[] {
  const [unit, size] = TIME_UNITS.find(([, , from]) => start + span >= from) ?? ["s", 1];
  if (!(span > 0)) return [{ at: 0, text: "0 s" }];
  const [origin, length] = [start / size, span / size];
  const power = 10 ** Math.floor(Math.log10(length / MOST_TIME_STEPS));
  const step = power * ([1, 2, 5].find((factor) => length / (factor * power) <= MOST_TIME_STEPS) ?? 10);
  const first = Math.max(0, Math.ceil(origin / step - 1e-9));
  return Array.from({ length: Math.floor((origin + length) / step + 1e-9) - first + 1 }, (_, i) => ({
    at: ((first + i) * step - origin) / length,
    text: `${Number(((first + i) * step).toPrecision(12))} ${unit}`,
  }));
}

export const ticksOf = (timeline: { bins: number; bin_seconds: number; start_seconds: number }): Tick[] =>
  timeTicks(timeline.bins * timeline.bin_seconds, timeline.start_seconds);

const ROUND_NUMBERS = [1, 1.2, 1.5, 2, 3, 4, 5, 6, 8];
/** A plot may overshoot its axis by this much, so that 100.5% does not ask for 120%. */
const OVERSHOOT = 1.02;

/** The round end of an axis that holds `most`. An unknown unit is written as it is. */
export function axisTop(most: number, unit: string): { value: number; text: string } {
  const [name, size] = unit === "ratio" ? ["%", 0.01] : rungFor(unit, most || 1);
  const least = (most || size) / size / OVERSHOOT;
  const power = 10 ** Math.floor(Math.log10(least));
  const round = Number((power * (ROUND_NUMBERS.find((one) => one * power >= least) ?? 10)).toPrecision(2));
  return { value: round * size, text: `${round}${["", "/s", "%"].includes(name) ? "" : " "}${name}` };
}

export const share = (value: number): string => `${fixed(value * 100, 1)}%`;
export const times = (value: number): string => `${value.toFixed(2)}×`;
export const change = (value: number): string => `${value < 0 ? "" : "+"}${share(value)}`;
export const ratio = (value: number): string => String(Number(value.toPrecision(3)));
export const inUnit = (unit: string): ((value: number) => string) =>
  unit === "ratio" ? share : (value) => show(value, unit);
export const seconds = inUnit("s");
export const bytes = inUnit("byte");
export const byteRate = inUnit("byte/s");
export const flopRate = inUnit("flop/s");
export const count = inUnit("count");

export const shorten = (text: string, length: number): string =>
  text.length > length ? `…${text.slice(1 - length)}` : text;
export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** A command line that could be pasted into a shell. */
export function commandLine(words: string[]): string {
  const quote = (word: string): string =>
    /^[\w+=.,/:@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return words.map(quote).join(" ");
}
