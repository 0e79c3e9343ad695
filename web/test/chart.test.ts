import { expect, test } from "vitest";
import { chartOf } from "../src/run/chart";

let seed = 1;
function between(low, high) {
  seed = (seed * 48271) % 2147483647;
  return low * (high / low) ** (seed / 2147483647);
}
const measured = (value) => ({ value, quality: "measured" });

test("each diagonal stops at its ridge, and everything lies within the axes", () => {
  for (let trial = 0; trial < 1000; trial++) {
    const peak = between(1e9, 1e14);
    const bandwidths = { DRAM: measured(between(1e9, 1e12)), L3: { value: null }, L1: measured(1e13) };
    const point = { intensity: between(1e-3, 1e3), rate: between(1e6, 1e15) };
    const chart = chartOf({ peak: measured(peak), bandwidths }, [point]);
    expect(chart.roofs.map((roof) => roof.label)).toEqual(["DRAM", "L1"]);
    for (const { from, ridge, bandwidth } of chart.roofs) {
      expect(ridge.rate).toBe(peak);
      expect((ridge.intensity * bandwidth) / peak).toBeCloseTo(1, 9);
      expect(from.rate).toBeLessThan(peak);
      for (const { intensity, rate } of [from, ridge, point]) {
        expect(intensity >= chart.intensities[0] && intensity <= chart.intensities[1]).toBe(true);
        expect(rate >= chart.rates[0] && rate <= chart.rates[1]).toBe(true);
      }
    }
  }
});

test("without a peak or a bandwidth there is no chart", () => {
  expect(chartOf({ peak: { value: null }, bandwidths: { DRAM: measured(1) } }, [])).toBeNull();
  expect(chartOf({ peak: measured(1), bandwidths: { DRAM: { value: null } } }, [])).toBeNull();
});
