// The views of ranks, of the timeline and of GPUs.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import {
  MARKUP, PHONE, addressOf, colourOf, compile, copyLammps, expectNoSideways, expectView, firn, importTraces,
  makeJob, open, openAltered, pointAt, record, region, reportOf, root, rowsOf, show, work,
} from "./pages";

beforeAll(() => {
  copyLammps("lammps");
  makeJob("many", 1000);
  compile("bare", "burn.c", "-DNAME=bare");
  record("phases", "sh", "-c", `sleep 1; ${join(root, "build/firn")} annotate "$0"; ./bare 1`, MARKUP);
});

test("dragging over LAMMPS's last phase blames the dump", async () => {
  const page = await open("lammps#timeline");
  const culprit = page.getByLabel("Costs in the span").locator("li").first();
  expect(await culprit.textContent()).toContain("PairLJCut::compute");
  const plot = page.getByRole("img", { name: "Costs over time" });
  await page.mouse.move(...(await pointAt(plot, 0.85, 0.5)));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(plot, 0.99, 0.5)));
  await page.mouse.up();
  await expect.poll(() => culprit.textContent()).toMatch(/formatting text under LAMMPS_NS::Dump/);
  expect(addressOf(page)).toMatch(/^#timeline\?from=2\.\d+&to=3\.\d+$/);
  await page.reload();
  expect(await culprit.textContent()).toMatch(/formatting text under LAMMPS_NS::Dump/);
  await plot.press("Home");
  await expect.poll(() => addressOf(page)).toMatch(/^#timeline\?from=0&to=0\.\d+$/);
});

test("each cost has the same colour in the plot as in the list beside it", async () => {
  const page = await open("lammps#timeline");
  const layers = await page.locator(".costs .area").evaluateAll((all) =>
    all.map((path) => getComputedStyle(path)).filter(({ opacity }) => opacity === "1").map(({ fill }) => fill));
  const listed = await Promise.all((await page.getByLabel("Costs in the span").locator(".swatch").all()).map(colourOf));
  expect(new Set(layers).size).toBe(layers.length);
  expect(listed.length).toBeGreaterThan(3);
  expect(layers).toEqual(expect.arrayContaining(listed));
});

test("axes end at round numbers, and a counter that is zero throughout gets no plot", async () => {
  const page = await openAltered("lammps#timeline", ({ counters }) => {
    counters.find(({ event }) => event === "page-faults").total.value = 0;
  });
  const ticks = await page.locator(".plot :is(.left, .below) span").allTextContents();
  expect(ticks.length).toBeGreaterThan(20);
  expect(ticks.filter((text) => !/^(1\.?[25]|[0-8])0*(?![.\d])/.test(text))).toEqual([]);
  expect(await page.getByRole("img", { name: "page-faults over time" }).count()).toBe(0);
  expect(await region(page, "Counters").textContent()).toMatch(/Zero throughout: page-faults/);
});

test("a click on a point tells its host, rank, time and value, and keys move it", async () => {
  const page = await open("lammps#timeline");
  const figure = page.locator("figure", { hasText: "mpi-time" });
  const reading = figure.locator("output");
  await page.mouse.click(...(await pointAt(figure.getByRole("img"), 0.4, 0.05)));
  await expect
    .poll(() => reading.textContent())
    .toMatch(/^host node1, rank 1, time [\d.]+ s, value [89]\d\.\d%$/);
  await page.keyboard.press("ArrowUp");
  await expect.poll(() => reading.textContent()).toMatch(/rank 0, time [\d.]+ s, value 1?\d\.\d%$/);
  const { bins, bin_seconds: each } = reportOf("lammps").timeline;
  const bin = async () => Math.floor(Number((await reading.textContent()).match(/time ([\d.]+)/)[1]) /
    ((await reading.textContent()).includes(" ms,") ? 1000 : 1) / each);
  const tenth = Math.ceil(bins / 10);
  for (const [key, wanted] of [["End", bins - 1], ["PageUp", bins - 1 - tenth], ["Home", 0], ["PageDown", tenth]]) {
    await page.keyboard.press(String(key));
    await expect.poll(bin).toBe(wanted);
  }

  await show(page, "Ranks");
  await page.mouse.click(
    ...(await pointAt(page.getByRole("img", { name: "Communication matrix" }), 0.75, 0.25)),
  );
  await expect
    .poll(() => page.locator(".matrix output").textContent())
    .toMatch(/^rank 0 to rank 1: [\d.]+ MiB/);
});

test("one late rank of a thousand is first in the table, and shows in the heat map", async () => {
  const page = await open("many", PHONE);
  expect(await page.locator(".findings li").first().textContent()).toMatch(
    /rank 777 on node12 .*from 3\d\.0 s/,
  );
  await page.locator(".findings li").first().getByRole("link", { name: "Ranks" }).click();
  await expectView(page, "Ranks");
  expect(await page.getByRole("table", { name: "Ranks" }).locator("td").first().textContent()).toBe("777");
  await show(page, "Timeline");
  const figure = page.locator("figure", { hasText: "mpi-time" });
  await page.mouse.click(...(await pointAt(figure.getByRole("img"), 0.76, 0.5)));
  for (let row = 0; row < 60 && !(await figure.locator("output").textContent()).includes("777"); row++)
    await page.keyboard.press("ArrowDown");
  expect(await figure.locator("output").textContent()).toBe("host node12, rank 777, time 45.5 s, value 0.0%");
  await expectNoSideways(page);
});

/** The time axes of a counter's plot and of a sensor's. */
async function timeAxes(page) {
  const ticks = (title) => page.locator("figure", { hasText: title }).locator(".below").textContent();
  await show(page, "Timeline");
  const counter = await ticks("cpu-time");
  await show(page, "Node");
  return [counter, await ticks("Memory held")];
}

test("a run's sensors and phases are plotted on its time axis", async () => {
  const page = await open("phases");
  const [counter, sensor] = await timeAxes(page);
  expect(sensor).toBe(counter);
  const phase = page.locator(".annotations span");
  expect(await phase.textContent()).toBe(MARKUP);
  const left = parseFloat(await phase.evaluate((span) => span.style.left));
  // About a second lies before the mark, and as much after it.
  const { job_card: card, phases, timeline } = reportOf("phases");
  const second = 100 / card.overview.duration_seconds;
  expect(left).toBeGreaterThan(0.9 * second);
  expect(left).toBeLessThan(100 - 0.9 * second);

  await show(page, "Timeline");
  const lanes = page.getByRole("group", { name: "Phases over time" });
  expect(await lanes.locator("code").allTextContents()).toEqual([MARKUP]);
  const across = phases[0].start_seconds / (timeline.bins * timeline.bin_seconds);
  const [start] = await pointAt(page.getByRole("img", { name: "Costs over time" }), across, 0);
  expect(Math.abs((await lanes.locator("rect").first().boundingBox()).x - start)).toBeLessThan(3);
});

test("phases are listed as text, and the page of one keeps the run's times", async () => {
  const listed = (await open("phases")).getByRole("table", { name: "Phases" }).locator("tbody tr");
  expect(await listed.locator("code").allTextContents()).toEqual([MARKUP, "bare"]);
  firn("report", `${work}/phases`, "--phase", MARKUP);
  const [written] = readdirSync(`${work}/phases`).filter((name) => name.startsWith("report-"));
  cpSync(`${work}/phases/${written}`, `${work}/one-phase/report.html`);
  const page = await open("one-phase");
  expect(await page.locator(".masthead p").first().textContent()).toContain(`only phase ${MARKUP}, of a run`);
  const [counter, sensor] = await timeAxes(page);
  expect(sensor).toBe(counter);
  expect(parseFloat(counter)).toBeGreaterThanOrEqual(1);
});

test("some ranks on their own keep their numbers", async () => {
  firn("report", `${work}/many`, "--ranks", "770-779");
  cpSync(`${work}/many/report-ranks-770-779.html`, `${work}/ten/report.html`);
  const page = await open("ten");
  expect(await page.locator(".findings").textContent()).toContain("rank 777");
  await show(page, "Timeline");
  expect(await page.locator("figure", { hasText: "mpi-time" }).textContent()).toContain("rank 770779");
  await page.getByRole("img", { name: "Costs over time" }).press("End");
  await page.getByText("firn report RUN --ranks 770-779 --from 54 --to 60").waitFor();
});

test("an import shows its split, its late rank and its kernels, and fits a phone", async () => {
  importTraces("import", "--ranks", "2", "--late", "1=9000", "--item", "1", "--gpu", MARKUP);
  const page = await open("import", PHONE);
  expect(await page.locator(".findings li").first().textContent()).toMatch(/^Rank 1 holds the others up/);
  expect(await page.locator(".verdict .legend").textContent()).toMatch(/waiting for other ranks/);
  expect(await region(page, "Phases").textContent()).not.toContain("CPU time");
  await show(page, "GPU");
  expect(await rowsOf(page, "Collectives").first().locator("td").last().textContent()).toBe("1");
  expect(await rowsOf(page, "Kernels").nth(2).textContent()).toMatch(/at::native::gemm.*model\.py:12/);
  await page.getByLabel("Steps of rank").selectOption("1");
  expect(await rowsOf(page, "Steps").count()).toBe(4);
  await expectNoSideways(page);
});

test("the timeline of streams zooms to a single kernel, moves, and tells what is pointed at", async () => {
  importTraces("streams", "--steps", "20");
  const page = await open("streams#gpu");
  const [canvas, readout] = [page.getByLabel("Timeline of streams"), page.locator(".lane-readout")];
  const lanes = await page.locator(".lanes li").allTextContents();
  const middle = { x: (await canvas.boundingBox()).width / 2, y: lanes.indexOf("GPU 0, stream 7") * 20 + 10 };
  const pixel = () => canvas.evaluate((element, { x, y }) =>
    [...element.getContext("2d").getImageData(x, y - 7, 1, 1).data], middle);
  expect(await readout.textContent()).toMatch(/^125 ms are in view/);
  for (let i = 0; i < 5; i++) await page.getByRole("button", { name: "Zoom in" }).click();
  await expect.poll(() => readout.textContent()).toMatch(/^122 µs are in view/);
  await expect.poll(pixel).toEqual([40, 120, 200, 255]);
  await canvas.hover({ position: middle });
  await expect.poll(() => readout.textContent()).toMatch(/^at::native::\w+: compute, 20\d µs .* by aten::/);
  const axis = () => page.locator(".lane-axis span").first().textContent();
  const before = await axis();
  for (let i = 0; i < 8; i++) await canvas.press("ArrowRight");
  await expect.poll(axis).not.toBe(before);
  await canvas.press("Home");
  await expect.poll(async () => parseFloat(await axis())).toBeLessThan(200);
  expect(await axis()).toMatch(/^\d*0 µs$/);
  await canvas.press("End");
  await expect.poll(axis).toMatch(/^12\d(\.\d\d?)? ms$/);
  await canvas.press("0");
  await expect.poll(() => readout.textContent()).toMatch(/^125 ms are in view/);
});
