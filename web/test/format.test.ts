import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { axisTop, inUnit } from "../src/ui/format";

const cases = readFileSync(new URL("../../tests/unit/units.tsv", import.meta.url), "utf8")
  .split("\n")
  .filter((line) => line && !line.startsWith("#"))
  .map((line) => line.split("\t"));

test("quantities read as in the terminal", () => {
  expect(cases.length).toBeGreaterThan(0);
  expect(cases.map(([unit = "", value]) => [unit, value, inUnit(unit)(Number(value))])).toEqual(cases);
});

test("an axis ends at a round number in its unit", () => {
  const cases = [[1.65, "count"], [1.005, "ratio"], [0.31, "ratio"], [93e6, "byte"], [2.1e9, "flop/s"], [0, "s"]];
  expect(cases.map(([most, unit]) => axisTop(Number(most), String(unit)).text))
    .toEqual(["2", "100%", "40%", "100 MiB", "3 GFLOP/s", "1 s"]);
});
