// Numbers as the terminal summary writes them.

function threeDigits(value: number, unit: string): string {
  const decimals = value === 0 ? 0 : Number(value < 99.95) + Number(value < 9.995);
  return `${value.toFixed(decimals)} ${unit}`;
}

/** From `limit` on, a value takes the next unit. */
function scaled(value: number, step: number, units: string[], limit = step): string {
  let rung = 0;
  for (; value >= limit && rung + 1 < units.length; rung++) value /= step;
  return threeDigits(value, units[rung] ?? "");
}

export function seconds(value: number): string {
  if (value >= 7200) return threeDigits(value / 3600, "h");
  if (value >= 600) return threeDigits(value / 60, "min");
  if (value >= 0.9995 || value === 0) return threeDigits(value, "s");
  if (value >= 0.9995e-3 || value < 0) return threeDigits(value * 1e3, "ms");
  return value >= 0.9995e-6 ? threeDigits(value * 1e6, "µs") : threeDigits(value * 1e9, "ns");
}

/** A label, and its place from 0 to 1. */
export interface Tick {
  at: number;
  text: string;
}

const TIME_UNITS: [name: string, seconds: number, from: number][] = [
  ["d", 86400, 4 * 86400], ["h", 3600, 3 * 3600], ["min", 60, 300], ["s", 1, 2], ["ms", 1e-3, 2e-3],
  ["µs", 1e-6, 2e-6], ["ns", 1e-9, 0],
];
const MOST_TIME_STEPS = 5;

/** Round times from 0 to at most `span`, all in one unit. */
export function timeTicks(span: number): Tick[] {
  const [unit, size] = TIME_UNITS.find(([, , from]) => span >= from) ?? ["s", 1];
  if (!(span > 0)) return [{ at: 0, text: "0 s" }];
  const length = span / size;
  const power = 10 ** Math.floor(Math.log10(length / MOST_TIME_STEPS));
  const step = power * ([1, 2, 5].find((factor) => length / (factor * power) <= MOST_TIME_STEPS) ?? 10);
  return Array.from({ length: Math.floor(length / step + 1e-9) + 1 }, (_, i) => ({
    at: (i * step) / length,
    text: `${Number((i * step).toPrecision(6))} ${unit}`,
  }));
}

export const share = (value: number): string => `${(value * 100).toFixed(1)}%`;
export const times = (value: number): string => `${value.toFixed(2)}×`;
export const change = (value: number): string => `${value < 0 ? "" : "+"}${share(value)}`;
export const bytes = (value: number): string => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
export const flopRate = (value: number): string =>
  scaled(value / 1e6, 1000, ["MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"]);
export const byteRate = (value: number): string =>
  scaled(value, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"]);
const joules = (value: number): string => scaled(value, 1000, ["J", "kJ", "MJ", "GJ", "TJ"]);
export const ratio = (value: number): string => String(Number(value.toPrecision(3)));
export const count = (value: number): string =>
  value >= 99999.5 ? scaled(value / 1000, 1000, ["k", "M", "G", "T", "P"], 999.5)
  : value < 100 ? ratio(value) : value.toFixed(0);

const BY_UNIT: Record<string, ((value: number) => string) | undefined> = {
  "s": seconds, "ratio": share, "byte": bytes, "byte/s": byteRate, "flop/s": flopRate, "J": joules,
  "count/s": (value) => `${count(value)}/s`,
};
export const inUnit = (unit: string): ((value: number) => string) => BY_UNIT[unit] ?? count;

export const shorten = (text: string, length: number): string =>
  text.length > length ? `…${text.slice(1 - length)}` : text;
export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** A command line that could be pasted into a shell. */
export function commandLine(words: string[]): string {
  const quote = (word: string): string =>
    /^[\w+=.,/:@%-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  return words.map(quote).join(" ");
}
