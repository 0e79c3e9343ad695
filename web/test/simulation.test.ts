// The pages of a simulation and of a comparison.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  MARKUP, PHONE, compile, copyStored, expectApart, expectNoSideways, firn, open, pointAt, record, root,
  rowsOf, show, work,
} from "./pages";

test("a simulation shows its critical path, its slow rank and link, and its collectives", async () => {
  const pattern = ["training", `${work}/traces/t`, "--ranks", "8", "--compute-us", "900"];
  execFileSync("python3", [join(root, "tests/tools/make_traces.py"), ...pattern]);
  const whatIf = ["--topology", "ring", "--slow-rank", "5=2", "--slow-link", "server-2:server-3=4"];
  firn("simulate", "traces", "-o", "simulated", "--name", MARKUP, ...whatIf);
  const page = await open("simulated", PHONE);
  expect(await page.locator("h1").textContent()).toBe(`firn ${MARKUP}`);
  expect(await page.getByRole("region", { name: "Critical path" }).textContent()).toMatch(
    /Compute 4\d\.\d ms/,
  );
  await show(page, "Network");
  const firstRow = (name) => page.getByRole("table", { name }).locator("tbody tr").first().textContent();
  expect(await firstRow("Links")).toMatch(/^server-2 → server-3/);
  expect(await firstRow("Collectives")).toMatch(/^AllReduce \(ring\)1.00 MiB88/);
  await show(page, "Timeline");
  const figure = page.locator("figure", { hasText: "Rank timeline" });
  for (const [rank, share] of [
    [5, "100.0"],
    [0, "0.0"],
  ]) {
    await page.mouse.click(...(await pointAt(figure.getByRole("img"), 0.7, (rank + 0.5) / 8)));
    await expect
      .poll(() => figure.locator("output").textContent())
      .toMatch(new RegExp(`^rank ${rank} at .*: computing ${share}%`));
  }
  await expectNoSideways(page);
});

test("a traced run shows its messages, and its replay the prediction and the sweep", async () => {
  copyStored("traced", "format-1-parallel");
  const traced = await open("traced#ranks");
  expect(await traced.getByRole("table", { name: "Messages" }).locator("tbody").textContent()).toMatch(
    /^256 KiB240/,
  );
  firn("simulate", "traced", "-o", "swept", "--bandwidth", "10Gb/s,1Gb/s,100Gb/s");
  const page = await open("swept");
  expect(await page.getByRole("region", { name: "Prediction" }).textContent()).toMatch(
    /Predicted~.*Measured.*faithful/,
  );
  const heights = await page
    .locator(".sweep circle")
    .evaluateAll((dots) => dots.map((dot) => dot.cy.baseVal.value));
  expect(heights).toHaveLength(3);
  expect(heights).toEqual([...heights].sort((a, b) => a - b));

  const crowded = [1, 2, 10, 80, 90, 100, 200, 400].map((number) => `${number}Gb/s`);
  firn("simulate", "traced", "-o", "crowded", "--bandwidth", crowded.join());
  for (const options of [{}, PHONE]) {
    const sweep = await open("crowded", options);
    await expectApart(sweep.locator(".sweep text"));
    expect(await rowsOf(sweep, "Sweep").locator("td:first-child").allTextContents()).toEqual(crowded);
  }
});

test("a comparison names the slower function, and colours it in the flame graph", async () => {
  compile("parts", "three_parts.c", "-g");
  record("before", "./parts", "1", "1");
  record("after", "./parts", "1", "3");
  mkdirSync(`${work}/change`);
  firn("compare", "before", "after", "--html", "change/report.html");
  const page = await open("change");
  expect(await page.locator("h1").textContent()).toBe(`firn ${MARKUP} → ${MARKUP}`);
  expect(
    await page.getByRole("table", { name: "Costs" }).locator("tbody tr").first().textContent(),
  ).toMatch(/^middle.*slower$/);
  const box = page.locator(".flame button", { hasText: "middle" });
  expect(await box.getAttribute("class")).toBe("slower");
  const wide = (await box.boundingBox()).width;
  await page.getByRole("button", { name: "Widths of the new run" }).click();
  await expect.poll(async () => (await box.boundingBox()).width).toBeLessThan(0.7 * wide);
});
