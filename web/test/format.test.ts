import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { inUnit } from "../src/format";

const cases = readFileSync(new URL("../../tests/unit/units.tsv", import.meta.url), "utf8")
  .split("\n")
  .filter((line) => line && !line.startsWith("#"))
  .map((line) => line.split("\t"));

test("quantities read as in the terminal", () => {
  expect(cases.length).toBeGreaterThan(0);
  expect(cases.map(([unit = "", value]) => [unit, value, inUnit(unit)(Number(value))])).toEqual(cases);
});
