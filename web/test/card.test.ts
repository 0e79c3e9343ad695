// The page of a job card.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MARKUP, PHONE, expectNoSideways, firn, open, pointAt, root, work } from "./pages";

test("a job's card opens on its alarms, maps its slow GPU, and keeps its ID as text", async () => {
  const job = [
    "--nodes",
    "20",
    "--gpus",
    "8",
    "--seed",
    "12",
    "--straggler",
    "--ras",
    "--csv-extras",
    "--jobid",
    MARKUP,
  ];
  mkdirSync(`${work}/card`);
  execFileSync("/usr/bin/python3", [join(root, "tests/tools/make_job.py"), ...job, "--out", `${work}/csv`]);
  const asked = ["job", MARKUP, "report", "--format", "html", "-o", `${work}/card/report.html`];
  firn("inspect", "--csv-dir", `${work}/csv`, ...asked);
  const page = await open("card", PHONE);
  expect(await page.locator("h1").textContent()).toBe(`firn job ${MARKUP}`);
  expect(await page.locator(".notice").first().textContent()).toMatch(
    /^critical: node004 GPU 1: 1 new uncorrectable/,
  );
  const lines = page.getByRole("region", { name: "Job card" }).locator("li");
  expect(await lines.filter({ hasText: /^node004: GPU 3/ }).count()).toBe(1);
  expect(await lines.filter({ hasText: "1 new uncorrectable" }).count()).toBe(1);
  await page.mouse.click(
    ...(await pointAt(page.getByRole("img", { name: "Nodes by GPUs" }), 3.5 / 20, 3.5 / 8)),
  );
  await expect
    .poll(() => page.locator(".gpu-map output").textContent())
    .toMatch(/^node004 GPU 3: mean 3\d\.\d+ %$/);
  expect(await page.locator(".colour-bar").textContent()).toMatch(/^Each GPU's mean:3\d\.\d+ %7\d\.\d+ %$/);
  await page.getByLabel("Statistic of the map").selectOption("maximum");
  await expect.poll(() => page.locator(".gpu-map output").textContent()).toBe("node004 GPU 3: maximum 49 %");
  const figure = page.locator("figure", { hasText: "GPU Power" });
  await page.mouse.click(...(await pointAt(figure.getByRole("img"), 0.1, 0.5)));
  await expect.poll(() => figure.locator("output").textContent()).toMatch(/^at .*: max \d+ W \(node\d+ GPU \d\), mean/);
  await expectNoSideways(page);
});

test("a spike names its GPU, and all alarms can be read and stand at their times", async () => {
  // Eight GPUs for an hour; GPU g is hot for one sample, after g + 1 times six minutes.
  const gpus = [0, 1, 2, 3, 4, 5, 6, 7];
  const line = (first, cell) => `${[first, ...gpus.map(cell)].join()}\n`;
  const rows = Array.from({ length: 361 }, (_, i) =>
    line(1780000000 + 10 * i, (gpu) => (i === 36 * (gpu + 1) ? 91 + gpu : 50)),
  );
  const head = line("metric", () => "rocm_temperature_celsius") + line("instance", () => "n") + line("card", (gpu) => gpu);
  mkdirSync(`${work}/spikes`);
  writeFileSync(`${work}/spikes/a.csv`, `${head}timestamp\n${rows.join("")}`);
  const asked = ["job", "1", "report", "--format", "html", "-o", `${work}/spikes/report.html`];
  firn("inspect", "--csv-dir", `${work}/spikes`, ...asked);
  const page = await open("spikes");
  expect(await page.locator(".notice").count()).toBe(5);
  await page.getByRole("button", { name: "Show 3 more alarms" }).click();
  await expect.poll(() => page.locator(".notice").count()).toBe(8);
  const figure = page.locator("figure", { hasText: "GPU Temperature" });
  const plot = figure.getByRole("img");
  await page.mouse.click(...(await pointAt(plot, 0.506, 0.05)));
  await expect.poll(() => figure.locator("output").textContent()).toMatch(/max 95 °C \(n GPU 4\).*n GPU 4 reached 95/);
  for (const [mark, across] of [
    [figure.locator(".alarm").nth(4), 1 / 2],
    [figure.getByText("20 min"), 1 / 3],
  ]) {
    const [wanted] = await pointAt(plot, across, 0);
    const box = await mark.boundingBox();
    expect(Math.abs(box.x + box.width / 2 - wanted)).toBeLessThan(3);
  }
  expect(await figure.locator(".below span").allTextContents()).toEqual(["0 min", "20 min", "40 min", "60 min"]);
});
