// The page of a real run, in a real browser. Where a live figure matters, the page is held against the JSON.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { BrowserContextOptions } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchBrowser } from "./browser.js";

const root = resolve("..");
const work = mkdtempSync(join(tmpdir(), "firn-page-"));
const MARKUP = "<!--<script></script><img src=x onerror=alert(1)>";
const complaints = [];
let browser;

function record(name, ...command) {
  const env = { ...process.env, HOME: work, XDG_CACHE_HOME: work };
  const options = ["run", "-q", "-o", name, "--no-calibrate", "--name", MARKUP, "--"];
  execFileSync(join(root, "build/firn"), [...options, ...command], { cwd: work, env });
}

const reportOf = (name) =>
  JSON.parse(execFileSync(join(root, "build/firn"), ["report", "--json", `${work}/${name}`]).toString());

async function open(name, options: BrowserContextOptions = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, ...options });
  const url = `file://${work}/${name}/report.html`;
  page.on("request", (request) => request.url() !== url && complaints.push(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  await page.goto(url);
  return page;
}

// On a busy machine, the kernel may be a hotspot too.
const names = (page) =>
  page.locator(".inventory tbody th code").filter({ hasNotText: "[kernel]" }).allTextContents();
const inventory = (page) => page.getByRole("region", { name: "Inventory" });
const detail = (page) => page.getByRole("region", { name: "Detail" });

beforeAll(async () => {
  const programs = join(root, "tests/programs");
  execFileSync("gcc", ["-O2", "-g", `${programs}/split.c`, "-o", `${work}/split`]);
  execFileSync("gcc", ["-O2", "-DNAME=bare", `${programs}/burn.c`, "-o", `${work}/bare`]);
  execFileSync("gcc", ["-O2", "-g", `${programs}/shapes.c`, "-o", `${work}/shapes`]);
  record("run", "sh", "-c", "./split; ./bare 0.18", MARKUP);
  record("deep", "./shapes", "recursion", "5000");
  execFileSync("gcc", ["-O2", "-g", "-fopenmp", `${programs}/stalls.c`, "-o", `${work}/stalls`]);
  record("short", "true");
  cpSync(join(root, "tests/runs/format-1"), `${work}/heat`, { recursive: true });
  execFileSync(join(root, "build/firn"), ["report", `${work}/heat`]);
  execFileSync(join(root, "build/synthetic-run"), [`${work}/many`, "1000", "60"]);
  execFileSync(join(root, "build/firn"), ["report", `${work}/many`]);
  execFileSync("tar", ["-xf", join(root, "tests/recordings/lopsided.tar.xz")], { cwd: work });
  cpSync(`${work}/lopsided/lopsided LAMMPS/run`, `${work}/lammps`, { recursive: true });
  execFileSync(join(root, "build/firn"), ["report", `${work}/lammps`]);
  browser = await launchBrowser();
});

afterEach(() => expect(complaints.splice(0)).toEqual([]));

afterAll(async () => {
  await browser?.close();
  rmSync(work, { recursive: true });
});

test("the first screen tells where the time went and what to try", async () => {
  const page = await open("run");
  for (const selector of [".stack", ".synthesis .bars li", ".findings li"]) {
    const box = await page.locator(selector).first().boundingBox();
    expect(box.y + box.height).toBeLessThan(720);
  }
  const texts = reportOf("run").findings.map(({ text }) => text.replaceAll("`", ""));
  expect(await page.locator(".findings li").first().textContent()).toContain(texts[0]);
  const { findings, hotspots } = reportOf("run");
  const linked = findings.findIndex(({ kind }) => kind === "hotspot");
  await page.locator(".findings > li").nth(linked).locator("a").click();
  expect(await detail(page).locator("h2").textContent()).toBe(hotspots.find(({ id }) => id === findings[linked].hotspot_id).name);
});

test("the inventory sorts and filters", async () => {
  const page = await open("run");
  expect(await names(page)).toEqual(["alpha", "beta", "host", "bare"]);
  await page.getByRole("button", { name: "CPU time" }).click();
  await page.getByRole("button", { name: "CPU time" }).click();
  await expect.poll(() => names(page)).toEqual(["bare", "host", "beta", "alpha"]);
  await page.getByLabel("Filter by name").fill("B");
  await expect.poll(() => names(page)).toEqual(["bare", "beta"]);
  await page.getByLabel("Lacks source").check();
  await expect.poll(() => names(page)).toEqual(["bare"]);
  await page.getByLabel("Has estimates").check();
  await expect.poll(() => names(page)).toEqual([]);
});

test("a hotspot opens by keyboard; Escape, Back and the button return to the same list", async () => {
  const page = await open("run");
  await page.getByLabel("Filter by name").fill("beta");
  await inventory(page).getByRole("link", { name: "beta" }).focus();
  const returns = [
    () => page.keyboard.press("Escape"),
    () => page.goBack(),
    () => page.getByRole("button", { name: "All hotspots" }).click(),
  ];
  for (const goBack of returns) {
    await page.keyboard.press("Enter");
    const hotLine = detail(page).locator(".source tr", { hasText: "beta-only" });
    expect(await hotLine.textContent()).toMatch(/^(9\d|100)\.\d%/);
    expect(await detail(page).getByLabel("Called from").textContent()).toMatch(/^left.*right/);
    expect(await detail(page).textContent()).toContain("unavailableone thread ran it");
    expect(await inventory(page).count()).toBe(0);
    await goBack();
    await expect.poll(() => names(page)).toEqual(["beta"]);
  }
});

test("the roofline links to a hotspot, whose detail has the others pale, or the reason", async () => {
  const page = await open("heat");
  await page.getByLabel("Filter by regime").selectOption("memory-bound");
  await expect.poll(() => names(page)).toEqual(["diffuse", "advance"]);
  await page.locator(".synthesis .point", { hasText: "advance" }).locator("text").click();
  await expect.poll(() => detail(page).locator(".point.pale text").allTextContents()).toEqual(["diffuse"]);
  const ring = detail(page).locator(".point:not(.pale) circle");
  expect(await ring.evaluate((node) => getComputedStyle(node).strokeDasharray)).not.toBe("none");
  expect(await detail(page).textContent()).toMatch(/Hottest loop.*4 FLOPs and 48 bytes an iteration/);

  await page.keyboard.press("Escape");
  await page.getByLabel("Filter by regime").selectOption("none");
  await inventory(page).locator("tbody a").first().click();
  expect(await detail(page).textContent()).toContain("Not on the roofline: no FLOP/s");
  expect(await detail(page).locator("svg").count()).toBe(0);
});

test("an estimate is hatched and gives its reason", async () => {
  const page = await open("deep");
  const estimate = page.locator(".inventory .estimated").first();
  expect(await estimate.getAttribute("title")).toContain("call stacks are cut");
  expect(await estimate.evaluate((node) => getComputedStyle(node).backgroundImage)).toContain("gradient");
});

test("the flame graph zooms", async () => {
  const page = await open("run");
  await page.getByRole("radio", { name: "CPU time" }).check();
  const box = (name) => page.locator(".flame").getByRole("button", { name, exact: true });
  const { share } = reportOf("run").call_tree.find(({ name }) => name === "left");
  const whole = (await box("all").boundingBox()).width;
  expect((await box("left").boundingBox()).width / whole).toBeCloseTo(share, 2);
  await box("left").click();
  await expect.poll(async () => (await box("left").boundingBox()).width).toBeCloseTo(whole, 0);
  expect(await box("alpha").count()).toBe(0);
});

test("the provenance drawer lists settings and modules, and markup stays text", async () => {
  const page = await open("run");
  expect(await page.locator("h1").textContent()).toBe(`firn ${MARKUP}`);
  expect(await page.title()).toBe(`${MARKUP} · firn`);
  await page.getByRole("button", { name: "Provenance" }).click();
  const text = await page.getByRole("dialog").textContent();
  expect(text).toMatch(/thresholds\.coverage0\.8default/);
  expect(text).toMatch(/\/split[0-9a-f]{16}/);
  await page.keyboard.press("Escape");
  await expect.poll(() => page.getByRole("dialog").count()).toBe(0);
});

test("it is dark on request, and fits a phone", async () => {
  const page = await open("run", { colorScheme: "dark", viewport: { width: 380, height: 720 } });
  const red = () => page.evaluate(() => Number(getComputedStyle(document.body).background.match(/\d+/)[0]));
  expect(await red()).toBeLessThan(50);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  await expect.poll(red).toBeGreaterThan(200);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(380);
});

test("a run without samples says so, and without scripts the summary is still there", async () => {
  expect(await (await open("short")).locator(".trust").textContent()).toContain("too short");
  const plain = await open("run", { javaScriptEnabled: false });
  expect(await plain.locator("pre").textContent()).toContain("`alpha`");
});

async function pointAt(plot, across, down) {
  await plot.scrollIntoViewIfNeeded();
  const box = await plot.boundingBox();
  return [box.x + box.width * across, box.y + box.height * down];
}

test("dragging over LAMMPS's last phase blames the dump", async () => {
  const page = await open("lammps");
  const culprit = page.getByLabel("Costs in the span").locator("li").first();
  expect(await culprit.textContent()).toContain("PairLJCut::compute");
  const plot = page.getByRole("img", { name: "Costs over time" });
  await page.mouse.move(...(await pointAt(plot, 0.85, 0.5)));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(plot, 0.99, 0.5)));
  await page.mouse.up();
  await expect.poll(() => culprit.textContent()).toMatch(/^formatting text under LAMMPS_NS::Dump/);
});

test("a click on a point tells its host, rank, time and value, and the arrow keys move it", async () => {
  const page = await open("lammps");
  const figure = page.locator("figure", { hasText: "mpi-time" });
  const reading = figure.locator("output");
  await page.mouse.click(...(await pointAt(figure.getByRole("img"), 0.4, 0.05)));
  await expect
    .poll(() => reading.textContent())
    .toMatch(/^host node1, rank 1, time [\d.]+ s, value [89]\d\.\d%$/);
  await page.keyboard.press("ArrowUp");
  await expect.poll(() => reading.textContent()).toMatch(/rank 0, time [\d.]+ s, value 1?\d\.\d%$/);

  await page.mouse.click(
    ...(await pointAt(page.getByRole("img", { name: "Communication matrix" }), 0.75, 0.25)),
  );
  await expect
    .poll(() => page.locator(".matrix output").textContent())
    .toMatch(/^rank 0 to rank 1: [\d.]+ MiB/);
});

test("one late rank of a thousand is first in the table, and shows in the heat map", async () => {
  const page = await open("many", { viewport: { width: 380, height: 720 } });
  expect(await page.locator(".findings li").first().textContent()).toMatch(
    /rank 777 on node12 .*from 3\d\.0 s/,
  );
  expect(await page.getByRole("table", { name: "Ranks" }).locator("td").first().textContent()).toBe("777");
  const figure = page.locator("figure", { hasText: "mpi-time" });
  await page.mouse.click(...(await pointAt(figure.getByRole("img"), 0.76, 0.5)));
  for (let row = 0; row < 60 && !(await figure.locator("output").textContent()).includes("777"); row++)
    await page.keyboard.press("ArrowDown");
  expect(await figure.locator("output").textContent()).toBe("host node12, rank 777, time 45.5 s, value 0.0%");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(380);
});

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
  execFileSync(join(root, "build/firn"), ["inspect", "--csv-dir", `${work}/csv`, ...asked]);
  const page = await open("card", { viewport: { width: 380, height: 720 } });
  expect(await page.locator("h1").textContent()).toBe(`firn job ${MARKUP}`);
  expect(await page.locator(".notice").first().textContent()).toMatch(
    /^critical: node004 GPU 1: 1 new uncorrectable/,
  );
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
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(380);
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
  execFileSync(join(root, "build/firn"), ["inspect", "--csv-dir", `${work}/spikes`, ...asked]);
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

test("a run's sensors and phases are plotted on its time axis", async () => {
  const firn = join(root, "build/firn");
  record("phases", "sh", "-c", `sleep 1; ${firn} annotate "$0"; ./bare 1`, MARKUP);
  const page = await open("phases");
  const ticks = (title) => page.locator("figure", { hasText: title }).locator(".below").textContent();
  expect(await ticks("Memory held")).toBe(await ticks("cpu-time"));
  const phase = page.locator(".annotations span");
  expect(await phase.textContent()).toBe(MARKUP);
  const left = parseFloat(await phase.evaluate((span) => span.style.left));
  // About a second lies before the mark, and as much after it.
  const second = 100 / reportOf("phases").job_card.overview.duration_seconds;
  expect(left).toBeGreaterThan(0.9 * second);
  expect(left).toBeLessThan(100 - 0.9 * second);
});

test("phases are listed as text, and the page of one keeps the run's times", async () => {
  const listed = (await open("phases")).getByRole("table", { name: "Phases" }).locator("tbody tr");
  expect(await listed.locator("code").allTextContents()).toEqual([MARKUP, "bare"]);
  execFileSync(join(root, "build/firn"), ["report", `${work}/phases`, "--phase", MARKUP]);
  const [written] = readdirSync(`${work}/phases`).filter((name) => name.startsWith("report-"));
  cpSync(`${work}/phases/${written}`, `${work}/one-phase/report.html`);
  const page = await open("one-phase");
  expect(await page.locator(".masthead p").first().textContent()).toContain(`only phase ${MARKUP}, of a run`);
  const ticks = (title) => page.locator("figure", { hasText: title }).locator(".below").textContent();
  expect(await ticks("Memory held")).toBe(await ticks("cpu-time"));
  expect(parseFloat(await ticks("cpu-time"))).toBeGreaterThanOrEqual(1);
});

test("some ranks on their own keep their numbers", async () => {
  execFileSync(join(root, "build/firn"), ["report", `${work}/many`, "--ranks", "770-779"]);
  cpSync(`${work}/many/report-ranks-770-779.html`, `${work}/ten/report.html`);
  const page = await open("ten");
  expect(await page.locator(".findings").textContent()).toContain("rank 777");
  expect(await page.locator("figure", { hasText: "mpi-time" }).textContent()).toContain("rank 770779");
});

test("a simulation shows its critical path, its slow rank and link, and its collectives", async () => {
  const pattern = ["training", `${work}/traces/t`, "--ranks", "8", "--compute-us", "900"];
  execFileSync("python3", [join(root, "tests/tools/make_traces.py"), ...pattern]);
  const whatIf = ["--topology", "ring", "--slow-rank", "5=2", "--slow-link", "server-2:server-3=4"];
  execFileSync(
    join(root, "build/firn"),
    ["simulate", "traces", "-o", "simulated", "--name", MARKUP, ...whatIf],
    { cwd: work },
  );
  const page = await open("simulated", { viewport: { width: 380, height: 720 } });
  expect(await page.locator("h1").textContent()).toBe(`firn ${MARKUP}`);
  expect(await page.getByRole("region", { name: "Critical path" }).textContent()).toMatch(
    /Compute 4\d\.\d ms/,
  );
  const firstRow = (name) => page.getByRole("table", { name }).locator("tbody tr").first().textContent();
  expect(await firstRow("Links")).toMatch(/^server-2 → server-3/);
  expect(await firstRow("Collectives")).toMatch(/^AllReduce \(ring\)1.00 MiB88/);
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
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(380);
});

test("a traced run shows its messages, and its replay the prediction and the sweep", async () => {
  const env = { ...process.env, HOME: work, XDG_CACHE_HOME: work };
  const firn = (...words) => execFileSync(join(root, "build/firn"), words, { cwd: work, env });
  cpSync(join(root, "tests/runs/format-1-parallel"), `${work}/traced`, { recursive: true });
  firn("report", "traced");
  const traced = await open("traced");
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
});

test("a comparison names the slower function, and colours it in the flame graph", async () => {
  execFileSync("gcc", ["-O2", "-g", join(root, "tests/programs/three_parts.c"), "-o", `${work}/parts`]);
  record("before", "./parts", "1", "1");
  record("after", "./parts", "1", "3");
  mkdirSync(`${work}/change`);
  execFileSync(join(root, "build/firn"), ["compare", "before", "after", "--html", "change/report.html"], {
    cwd: work,
  });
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

const region = (page, name) => page.getByRole("region", { name, exact: true });
const rowsOf = (page, name) => page.getByRole("table", { name, exact: true }).locator("tbody tr");
const flameBox = (page, name) => page.locator(".flame").getByRole("button", { name, exact: true });
const colourOf = (element) => element.evaluate((node) => getComputedStyle(node).backgroundColor);

/** The page of a run with some of its data replaced, for what no quick program gives on every machine. */
function openAltered(name, alter, options: BrowserContextOptions = {}) {
  const [head, rest] = readFileSync(`${work}/${name}/report.html`, "utf8").split(/(?<=application\/json">)/);
  const end = rest.indexOf("</script>");
  const report = JSON.parse(rest.slice(0, end));
  alter(report);
  const data = JSON.stringify(report).replaceAll("<", "\\u003c");
  mkdirSync(`${work}/altered`, { recursive: true });
  writeFileSync(`${work}/altered/report.html`, head + data + rest.slice(end));
  return open("altered", options);
}

test("a lock's wait names its line, and the join is behind a switch", async () => {
  record("lock", "./stalls", "lock", "0.5");
  const page = await open("lock");
  const lock = rowsOf(page, "Waits").filter({ hasText: "lock: mutex" }).first();
  expect(await lock.textContent()).toMatch(/update_tablestalls\.c:\d+/);
  const join = rowsOf(page, "Waits").filter({ hasText: "child: join" });
  expect(await join.count()).toBe(0);
  await page.getByLabel("Show idle waits").check();
  await expect.poll(() => join.count()).toBeGreaterThan(0);
  expect(await rowsOf(page, "Threads").count()).toBe(3);
  expect(await page.locator(".synthesis").textContent()).toMatch(/holds ~?[\d.]+ MiB of memory at its peak/);
  expect(await region(page, "OpenMP").count()).toBe(0);

  await page.getByLabel("Wall time", { exact: true }).check();
  const wait = flameBox(page, "[wait: lock]").first();
  expect(await colourOf(wait)).toBe(await colourOf(region(page, "Flame graph").locator(".swatch.waiting")));
  await wait.click();
  await page.getByLabel("CPU time", { exact: true }).check();
  await expect.poll(() => wait.count()).toBe(0);
  expect(await flameBox(page, "prepare").count()).toBeGreaterThan(0);
});

test("a Python program has its split, its lines with their text, and its processes", async () => {
  record("python", "/usr/bin/python3", join(root, "tests/programs/split.py"), "processes", "1.5");
  const page = await open("python");
  expect(await region(page, "Python").locator(".legend").textContent()).toMatch(/interpreter ~?[\d.]+%/);
  const line = rowsOf(page, "Python lines").filter({ hasText: "alpha-line" });
  expect(await line.textContent()).toMatch(/alphasplit\.py:\d+for i in range/);
  expect(await rowsOf(page, "Python processes").filter({ hasText: "worker" }).count()).toBeGreaterThan(1);
  expect(await flameBox(page, "alpha").count()).toBeGreaterThan(0);
  expect(await region(await open("run"), "Python").count()).toBe(0);
});

test("the first screen leaves out idle, negligible and MPI's waits", async () => {
  const page = await openAltered("run", (report) => {
    const wait = (what, value, idle = false) => {
      const seconds = { value, quality: "measured" };
      return { kind: "sleep", what, idle, seconds, held_seconds: seconds, threads: 1 };
    };
    report.run.wall_seconds = 10;
    report.waits = [wait("MPI", 5), wait("pool", 4, true), wait("b", 1), wait(MARKUP, 2), wait("tiny", 0.1)];
  });
  expect(await page.getByLabel("Largest waits").locator("li").allTextContents()).toEqual([
    `sleep: ${MARKUP} 2.00 s20.0%`,
    "sleep: b 1.00 s10.0%",
  ]);
});

test("the flame graph opens on wall time only if much of that is waiting", async () => {
  for (const [share, choice] of [[0.02, "CPU time"], [0.4, "Wall time"]] as const) {
    const page = await openAltered("run", (report) => {
      const [all, ...calls] = report.call_tree;
      const seconds = all.seconds / (1 - share);
      const wait = { parent: 0, name: "[wait: CPU]", wait: "cpu", seconds: share * seconds, share };
      report.wall_tree = [{ ...all, seconds }, ...calls, wait];
    });
    expect(await page.getByRole("radio", { name: choice }).isChecked()).toBe(true);
  }
});

test("a run that only sleeps has a flame graph, and its finding has evidence", async () => {
  record("asleep", "sleep", "1");
  const page = await open("asleep");
  expect(await flameBox(page, "[wait: sleep]").count()).toBe(1);
  expect(await page.getByRole("radio").count()).toBe(0);
  const finding = page.locator(".findings li", { hasText: "clock_nanosleep" });
  expect(await finding.locator("details p").first().isVisible()).toBe(false);
  await finding.getByText("Evidence").click();
  expect(await finding.locator("details p").first().innerText()).toMatch(/^threads wait .* there/);
});

test("of ten thousand threads a few are shown, and idle time is not shown as blocked too", async () => {
  const page = await openAltered("run", (report) => {
    const times = { cpu_wait_seconds: 1, blocked_seconds: 5, idle_seconds: 3 };
    report.threads = Array.from({ length: 10000 }, (_, tid) => (
      { rank: 0, pid: 1, tid, running_seconds: tid / 2500, wall_seconds: 6 + tid / 2500, ...times }
    ));
  });
  expect(await rowsOf(page, "Threads").count()).toBe(8);
  const first = rowsOf(page, "Threads").first();
  expect(await first.locator(".number").allTextContents())
    .toEqual(["9999", "4.00 s", "1.00 s", "2.00 s", "3.00 s"]);
  const parts = await first.locator(".fill").all();
  const widths = await first.locator(".fill").evaluateAll((all) => all.map(({ style }) => style.width));
  expect(widths.map((width) => Math.round(parseFloat(width)))).toEqual([40, 10, 20, 30]);
  expect(new Set(await Promise.all(parts.map(colourOf))).size).toBe(4);
});

test("a file's long path stays text and fits a phone, and opens on its lines", async () => {
  const folder = `<img src=x onerror=alert(1)>${"long".repeat(50)}`;
  mkdirSync(`${work}/${folder}`);
  record("files", "sh", "-c", 'cd "$0" && exec ../stalls small-writes', folder);
  const page = await open("files", { viewport: { width: 390, height: 720 } });
  const row = rowsOf(page, "Files").filter({ hasText: `${folder}/records.dat` });
  await row.locator("summary").click();
  expect(await row.locator("li").first().innerText()).toMatch(/^write in write_records stalls\.c:\d+ takes/);
  const time = await row.locator("td").nth(1).boundingBox();
  expect(time.x + time.width).toBeLessThan(390);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
});

test("OpenMP's regions are listed, and the runtime's insides are folded into one row", async () => {
  record("critical", "env", "OMP_NUM_THREADS=2", "./stalls", "critical", "0.5");
  expect(await rowsOf(await open("critical"), "Regions").first().textContent()).toMatch(/^accumulate/);

  const page = await openAltered("run", ({ hotspots }) => {
    for (const hotspot of hotspots.filter(({ name }) => ["alpha", "host"].includes(name)))
      Object.assign(hotspot, { runtime: "openmp", share: { ...hotspot.share, value: 0.2 } });
  });
  expect(await names(page)).toEqual(["beta", "bare"]);
  expect(await inventory(page).locator(".others").first().textContent()).toMatch(/OpenMP 2 hotspots~?40\.0%/);
  await page.getByLabel("Filter by name").fill("alpha");
  await expect.poll(() => names(page)).toEqual(["alpha"]);
  await page.getByLabel("Filter by name").fill("");
  await page.getByRole("button", { name: "inside OpenMP" }).click();
  await expect.poll(() => names(page)).toEqual(["beta", "bare", "alpha", "host"]);
});

test("page faults are listed by function", async () => {
  record("churn", "./stalls", "churn", "0.5");
  expect(await rowsOf(await open("churn"), "Page faults").first().textContent()).toMatch(/^advancestalls\.c/);
});

test("the run of an older release has none of the views of waiting", async () => {
  const page = await open("heat");
  expect(await region(page, "Flame graph").count()).toBe(1);
  for (const name of ["Waits", "Files", "OpenMP", "Memory"]) expect(await region(page, name).count()).toBe(0);
  expect(await page.getByRole("radio").count()).toBe(0);
  expect(await page.locator(".synthesis").textContent()).not.toMatch(/at its peak|Largest waits/);
});

function importTraces(name, ...options) {
  execFileSync(join(root, "tests/tools/make_kineto.py"), [`${work}/${name}-traces`, ...options]);
  execFileSync(join(root, "build/firn"), ["import", "-q", `${name}-traces`, "-o", name], { cwd: work });
}

test("an import shows its split, its late rank and its kernels, and fits a phone", async () => {
  importTraces("import", "--ranks", "2", "--late", "1=9000", "--item", "1", "--gpu", MARKUP);
  const page = await open("import", { viewport: { width: 390, height: 720 } });
  expect(await page.locator(".findings li").first().textContent()).toMatch(/^Rank 1 holds the others up/);
  expect(await page.locator(".synthesis .legend").textContent()).toMatch(/waiting for other ranks/);
  expect(await rowsOf(page, "Collectives").first().locator("td").last().textContent()).toBe("1");
  expect(await rowsOf(page, "Kernels").nth(2).textContent()).toMatch(/at::native::gemm.*model\.py:12/);
  await page.getByLabel("Steps of rank").selectOption("1");
  expect(await rowsOf(page, "Steps").count()).toBe(4);
  expect(await region(page, "Ranks").count()).toBe(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(390);
});

test("the timeline of streams zooms to a single kernel, moves, and tells what is pointed at", async () => {
  importTraces("streams", "--steps", "20");
  const page = await open("streams");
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
  await canvas.press("0");
  await expect.poll(axis).toBe("0 s");
});
