// The Code view. Where a live figure matters, the page is held against the JSON.
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import {
  MARKUP, PHONE, compile, copyStored, expectApart, flameBox, open, openAltered, record, region,
  reportOf, root, rowsOf, show,
} from "./pages";

// On a busy machine, the kernel may be a hotspot too.
const names = (page) =>
  page.locator(".inventory tbody th code").filter({ hasNotText: "[kernel]" }).allTextContents();
const inventory = (page) => region(page, "Inventory");
const detail = (page) => region(page, "Detail");

beforeAll(() => {
  compile("split", "split.c", "-g");
  compile("bare", "burn.c", "-DNAME=bare");
  record("run", "sh", "-c", "./split; ./bare 0.18", MARKUP);
  copyStored("heat", "format-1");
});

test("the first screen tells where the time went and what to try", async () => {
  const page = await open("run");
  for (const selector of [".stack", ".verdict h2", ".bars li", ".findings li"]) {
    const box = await page.locator(selector).first().boundingBox();
    expect(box.y + box.height).toBeLessThan(720);
  }
  const { findings, hotspots, split } = reportOf("run");
  const [largest] = split.sort((a, b) => b.share.value - a.share.value);
  expect(await page.locator(".verdict h2").textContent()).toContain(`time is ${largest.label}, with`);
  expect(await page.locator(".findings li").first().textContent()).toContain(findings[0].text.replaceAll("`", ""));
  const linked = findings.findIndex(({ kind }) => kind === "hotspot");
  await page.locator(".findings > li").nth(linked).locator("a").click();
  expect(await detail(page).locator("h2").textContent())
    .toBe(hotspots.find(({ id }) => id === findings[linked].hotspot_id).name);
});

test("the inventory sorts and filters", async () => {
  const page = await open("run#code");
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
  const page = await open("run#code");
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
  const page = await open("heat#code");
  await page.getByLabel("Filter by regime").selectOption("memory-bound");
  await expect.poll(() => names(page)).toEqual(["diffuse", "advance"]);
  await page.locator(".point", { hasText: "advance" }).locator("text").click();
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

test("hotspots under other roofs get a chart of their own, and those without a place a reason", async () => {
  const page = await openAltered("heat#code", ({ hotspots }) => {
    hotspots.find(({ name }) => name === "advance").roofline.peak.value *= 2;
  });
  const charts = await page.locator(".roofline").all();
  expect(await Promise.all(charts.map((chart) => chart.locator(".point text").allTextContents())))
    .toEqual([["diffuse"], ["advance"]]);
  expect(await page.getByLabel("Not on the roofline").locator("li").first().textContent()).toContain("no FLOP/s");
});

test("a run with no hotspot on the roofline says why", async () => {
  const page = await open("run#code");
  expect(await page.getByLabel("Not on the roofline").textContent()).toMatch(/alpha.*no FLOP\/s/);
});

test("the roofline's labels stay apart where its points coincide", async () => {
  for (const options of [{}, PHONE]) {
    const page = await openAltered("heat#code", ({ hotspots }) => {
      const placed = hotspots.find(({ name }) => name === "diffuse");
      hotspots.push(...[1, 2, 3, 4].map((i) => ({ ...placed, id: `twin-${i}`, label: `diffuse_twin_${i}` })));
    }, options);
    expect(await page.locator(".point .label").count()).toBe(6);
    await expectApart(page.locator(".roofline .label"));
  }
});

test("the own shares of a source's lines add up to the hotspot, and inlined calls stand apart", async () => {
  const page = await open("heat#code");
  await inventory(page).getByRole("link", { name: "diffuse" }).click();
  await detail(page).waitFor();
  const sum = async (column) => (await page.locator(`.source td.${column}`).allTextContents())
    .reduce((all, text) => all + Number(text.replace(/[()%]/g, "")), 0);
  expect(await sum("own")).toBeCloseTo(100, 0);
  const { inline_frames: frames } = reportOf("heat").hotspots.find(({ name }) => name === "diffuse");
  expect(await sum("inlined")).toBeCloseTo(100 * frames.find(({ name }) => name === "laplacian").share.value, 0);
});

test("the inventory tells each row's quality", async () => {
  const page = await openAltered("heat#code", ({ hotspots }) => {
    hotspots.find(({ name }) => name === "advance").share.quality = "estimated";
  });
  const quality = (name) => page.locator(".inventory tr", { hasText: name }).locator(".quality").textContent();
  expect(await Promise.all(["diffuse", "advance", "[kernel]"].map(quality)))
    .toEqual(["mixed", "estimated", "measured"]);
});

test("an estimate is hatched and gives its reason", async () => {
  compile("shapes", "shapes.c", "-g");
  record("deep", "./shapes", "recursion", "5000");
  const page = await open("deep#code");
  const estimate = page.locator(".inventory .estimated").first();
  expect(await estimate.getAttribute("title")).toContain("call stacks are cut");
  expect(await estimate.evaluate((node) => getComputedStyle(node).backgroundImage)).toContain("gradient");
});

test("the flame graph zooms", async () => {
  const page = await open("run#code");
  await page.getByRole("radio", { name: "CPU time" }).check();
  const box = (name) => flameBox(page, name);
  const { share } = reportOf("run").call_tree.find(({ name }) => name === "left");
  const whole = (await box("all").boundingBox()).width;
  expect((await box("left").boundingBox()).width / whole).toBeCloseTo(share, 2);
  await box("left").click();
  await expect.poll(async () => (await box("left").boundingBox()).width).toBeCloseTo(whole, 0);
  expect(await box("alpha").count()).toBe(0);
});

test("the flame graph's link stays while the pointer passes over other boxes", async () => {
  const page = await open("heat#code");
  await flameBox(page, "diffuse").click();
  await flameBox(page, "main").hover();
  await expect.poll(() => page.locator(".flame-readout").textContent()).toMatch(/^main /);
  await page.locator(".flame-caption").getByRole("link", { name: "diffuse" }).click();
  expect(await detail(page).locator("h2").textContent()).toBe("diffuse");
  await page.goBack();
  await page.reload();
  expect(await page.locator(".flame-caption a").textContent()).toBe("diffuse");
});

test("the flame graph is searched, and walked with the arrows", async () => {
  const page = await open("heat#code");
  await page.getByLabel("Search the flame graph").fill("DIFF");
  await expect.poll(() => page.locator(".flame .match").allTextContents()).toEqual(["diffuse"]);
  const { share } = reportOf("heat").call_tree.find(({ name }) => name === "diffuse");
  expect(parseFloat(await region(page, "Flame graph").getByRole("status").textContent())).toBeCloseTo(100 * share, 0);
  await flameBox(page, "solve").focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  await expect.poll(() => page.locator(".flame-caption").textContent()).toMatch(/^advance /);
});

test("the flame graph opens on wall time only if much of that is waiting", async () => {
  for (const [share, choice] of [[0.02, "CPU time"], [0.4, "Wall time"]] as const) {
    const page = await openAltered("run#code", (report) => {
      const [all, ...calls] = report.call_tree;
      const seconds = all.seconds / (1 - share);
      const wait = { parent: 0, name: "[wait: CPU]", wait: "cpu", seconds: share * seconds, share };
      report.wall_tree = [{ ...all, seconds }, ...calls, wait];
    });
    expect(await page.getByRole("radio", { name: choice }).isChecked()).toBe(true);
  }
});

test("a Python program has its split, its lines with their text, and its processes", async () => {
  record("python", "/usr/bin/python3", join(root, "tests/programs/split.py"), "processes", "1.5");
  const page = await open("python#code");
  expect(await region(page, "Python").locator(".legend").textContent()).toMatch(/interpreter ~?[\d.]+%/);
  const line = rowsOf(page, "Python lines").filter({ hasText: "alpha-line" });
  expect(await line.textContent()).toMatch(/alphasplit\.py:\d+for i in range/);
  expect(await rowsOf(page, "Python processes").filter({ hasText: "worker" }).count()).toBeGreaterThan(1);
  expect(await flameBox(page, "alpha").count()).toBeGreaterThan(0);
  expect(await region(await open("run#code"), "Python").count()).toBe(0);
});

test("a runtime's insides are folded into one row", async () => {
  const page = await openAltered("run#code", ({ hotspots }) => {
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

test("a run without samples says so, and without scripts the summary is still there", async () => {
  record("short", "true");
  expect(await (await open("short")).locator(".trust").textContent()).toContain("No function has");
  const plain = await open("run", { javaScriptEnabled: false });
  expect(await plain.locator("pre").textContent()).toContain("`alpha`");
});

test("the provenance drawer lists settings and modules, and markup stays text", async () => {
  const page = await open("run");
  expect(await page.locator("h1").textContent()).toBe(`firn ${MARKUP}`);
  expect(await page.title()).toBe(`${MARKUP} · firn`);
  const drawer = page.getByRole("complementary", { name: "Provenance" });
  await page.getByRole("button", { name: "Provenance" }).click();
  const text = await drawer.textContent();
  expect(text).toMatch(/thresholds\.coverage0\.8default/);
  expect(text).toMatch(/\/split[0-9a-f]{16}/);
  // It is not modal, and Escape closes it before a detail.
  await show(page, "Code");
  await inventory(page).getByRole("link", { name: "beta" }).click();
  await detail(page).waitFor();
  expect(await drawer.isVisible()).toBe(true);
  await page.keyboard.press("Escape");
  await expect.poll(() => drawer.count()).toBe(0);
  expect(await detail(page).count()).toBe(1);
});
