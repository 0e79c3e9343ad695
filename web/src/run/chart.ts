// The geometry of a roofline: its roofs as line segments, and axes that hold them and the points.
import type { Hotspot, Roofline } from "../report";

export interface Point {
  intensity: number;
  rate: number;
}

export interface Roof {
  label: string;
  bandwidth: number;
  estimated: boolean;
  from: Point;
  /** Where this roof meets the compute peak, and its diagonal ends. */
  ridge: Point;
}

export interface Chart {
  peak: number;
  roofs: Roof[];
  intensities: [number, number];
  rates: [number, number];
}

export function pointOf(hotspot: Hotspot): Point | null {
  const intensity = hotspot.roofline.level_intensity.value;
  const rate = hotspot.achieved.value;
  return intensity && rate ? { intensity, rate } : null;
}

const powerBelow = (value: number): number => 10 ** Math.floor(Math.log10(value));

export function chartOf(roofline: Roofline, points: Point[]): Chart | null {
  const peak = roofline.peak.value;
  const known = Object.entries(roofline.bandwidths).flatMap(([label, { value, quality }]) =>
    value ? [{ label, bandwidth: value, estimated: quality === "estimated" }] : [],
  );
  if (!peak || !known.length) return null;
  const across = [...known.map(({ bandwidth }) => peak / bandwidth), ...points.map((p) => p.intensity)];
  const left = powerBelow(Math.min(...across) / 2);
  const roofs = known.map((roof) => ({
    ...roof,
    from: { intensity: left, rate: left * roof.bandwidth },
    ridge: { intensity: peak / roof.bandwidth, rate: peak },
  }));
  const heights = [peak, ...roofs.map((roof) => roof.from.rate), ...points.map((p) => p.rate)];
  return {
    peak,
    roofs,
    intensities: [left, Math.max(...across) * 8],
    rates: [Math.min(...heights) / 1.5, Math.max(...heights) * 2.5],
  };
}
