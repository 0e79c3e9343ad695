// Views, addresses, Back, the shared selection and the keyboard.
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import {
  MARKUP, PHONE, addressOf, colourOf, copyLammps, copyStored, expectNoSideways, expectView, flameBox,
  importTraces, makeJob, open, record, region, reportOf, root, rowsOf, show, tabs,
} from "./pages";

const STORED = {
  "heat": ["format-1", "Overview", "Code", "Timeline", "Node"],
  "phases": ["format-2-phases", "Overview", "Code", "Ranks", "Timeline", "Node"],
  "waits": ["format-2-waits", "Overview", "Code", "Waiting and files", "Timeline"],
  "gpu": ["format-2-gpu", "Overview", "Code", "Waiting and files", "GPU", "Timeline", "Node"],
  "imported": ["format-2-imported", "Overview", "GPU", "Timeline"],
  "simulated": ["format-1-simulated", "Overview", "Network", "Ranks", "Timeline"],
};

const percent = (share) => `${(100 * share.value).toFixed(1)}%`;
const focused = (page) => page.evaluate(() => document.activeElement.textContent);
const entries = (page) => page.evaluate(() => history.length);
const outcome = (page) => page.locator(".masthead p").first().textContent();

beforeAll(() => {
  for (const [name, [stored]] of Object.entries(STORED)) copyStored(name, stored);
  copyLammps("lammps");
});

test("a page has the views of what its run holds, and each has an address and fits a phone", async () => {
  for (const [name, [, ...titles]] of Object.entries(STORED)) {
    const page = await open(name, PHONE);
    expect(await tabs(page).allTextContents()).toEqual(titles);
    for (const title of titles) {
      await show(page, title);
      await expectNoSideways(page);
      const text = await page.locator("main").textContent();
      expect(text.length).toBeGreaterThan(30);
      await page.reload();
      await expectView(page, title);
      expect(await page.locator("main").textContent()).toBe(text);
    }
  }
});

test("an address that the run does not have leads somewhere useful", async () => {
  await expectView(await open("heat#gpu?%"), "Overview");
  const page = await open("heat#code?hotspot=gone");
  expect(await page.locator(".notice").textContent()).toContain("too few samples");
  expect(await region(page, "Inventory").count()).toBe(1);
});

test("the link to the ranks leads to the ranks, also from beside an open hotspot", async () => {
  const page = await open("lammps#code");
  await region(page, "Inventory").getByRole("link").first().click();
  await show(page, "Overview");
  await region(page, "Where the time went").getByRole("link", { name: "Ranks" }).click();
  expect(await region(page, "Ranks").boundingBox()).toMatchObject({ y: expect.toSatisfy((y) => y < 200) });
});

test("Back and Forward find the view, the scroll, the order of a table and the focus as they were", async () => {
  const page = await open("waits#waiting", { viewport: { width: 1280, height: 400 } });
  await region(page, "Waits").getByRole("button", { name: "All threads" }).click();
  await page.getByLabel("Show idle waits").check();
  await expect.poll(() => region(page, "Waits").locator(".tag").count()).toBeGreaterThan(0);
  const rows = await rowsOf(page, "Waits").allTextContents();
  await page.evaluate(() => scrollTo(0, 500));
  await show(page, "Overview");
  expect(await page.evaluate(() => scrollY)).toBe(0);
  await page.getByText("Evidence").first().click();
  const link = region(page, "Where the time went").getByRole("link", { name: "prepare" });
  await link.click({ trial: true });
  const scroll = await page.evaluate(() => scrollY);
  expect(scroll).toBeGreaterThan(0);
  await link.click();
  await expectView(page, "Code");

  await page.goBack();
  await expectView(page, "Overview");
  expect([await page.evaluate(() => scrollY), await focused(page)]).toEqual([scroll, "prepare"]);
  await page.goBack();
  await expectView(page, "Waiting and files");
  expect([await page.evaluate(() => scrollY), await rowsOf(page, "Waits").allTextContents()]).toEqual([500, rows]);
  await page.goForward();
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(scroll);
  expect(await page.locator("details[open]").count()).toBe(1);
  await page.reload();
  expect(await page.evaluate(() => scrollY)).toBe(scroll);
});

test("closing a detail adds nothing to the history, however it was opened", async () => {
  const page = await open("heat");
  await show(page, "Code");
  await region(page, "Inventory").getByRole("link", { name: "advance" }).click();
  await region(page, "Detail").waitFor();
  await page.reload();
  // Twice, before the browser has gone back once.
  await page.getByRole("button", { name: "All hotspots" }).evaluate((button) => [button.click(), button.click()]);
  await region(page, "Inventory").waitFor();
  await page.goBack();
  await expectView(page, "Overview");

  await page.getByRole("link", { name: "Details" }).first().click();
  await region(page, "Detail").waitFor();
  const before = await entries(page);
  await page.keyboard.press("Escape");
  await region(page, "Inventory").waitFor();
  expect(await entries(page)).toBe(before);
  await page.goBack();
  await expectView(page, "Overview");
});

test("a link to the hotspot that is open leads to its top", async () => {
  const page = await open("heat#code", PHONE);
  await region(page, "Inventory").getByRole("link", { name: "diffuse" }).click();
  const own = region(page, "Detail").locator(".point:not(.pale) text");
  await own.scrollIntoViewIfNeeded();
  const before = await entries(page);
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(0);
  await own.click();
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(0);
  expect(await entries(page)).toBe(before);
});

test("a phase and a rank narrow every view as firn report does, and Back widens them again", async () => {
  const page = await open("phases");
  const whole = await outcome(page);
  await rowsOf(page, "Phases").getByRole("link", { name: "pcontrol-1" }).click();
  await expect.poll(() => outcome(page)).toContain("only phase pcontrol-1, of");
  await page.getByLabel("Choice of ranks").selectOption("1");
  const part = reportOf("phases", "--phase", "pcontrol-1", "--ranks", "1");
  await expect.poll(() => outcome(page)).toBe(part.run.text.replaceAll("`", ""));
  expect(await page.locator(".bars li").first().textContent()).toContain(percent(part.costs[0].share));
  expect(part.costs[0].name).toBe("pack");

  await show(page, "Code");
  expect(addressOf(page)).toBe("#code?phase=pcontrol-1&ranks=1");
  expect(await page.locator(".inventory tbody tr").first().textContent()).toContain(percent(part.hotspots[0].share));
  expect([await flameBox(page, "pack").count(), await flameBox(page, "unpack").count()]).toEqual([1, 0]);
  await show(page, "Ranks");
  expect(await rowsOf(page, "Ranks").locator("td:first-child").allTextContents()).toEqual(["1"]);
  await show(page, "Timeline");
  expect(await page.locator(".phase-lane").allTextContents()).toEqual(["pcontrol-1"]);
  await show(page, "Node");
  await page.reload();
  await expect.poll(() => outcome(page)).toContain("only phase pcontrol-1, rank 1");
  expect(await page.getByLabel("Phase", { exact: true }).inputValue()).toBe("pcontrol-1");

  await page.evaluate(() => history.go(-6));
  await expect.poll(() => outcome(page)).toBe(whole);
  expect(await page.getByLabel("Choice of ranks").inputValue()).toBe("");
});

test("a rank narrows the kernels and the streams of an import", async () => {
  importTraces("import", "--ranks", "3");
  const page = await open("import#gpu");
  const count = () => rowsOf(page, "Kernels").first().locator("td").nth(1).textContent();
  const all = Number(await count());
  await rowsOf(page, "Ranks of the timeline").getByRole("link", { name: "2" }).click();
  await expect.poll(count).toBe(String(all / 3));
  expect(await page.locator(".lanes li.first").count()).toBe(1);
});

test("a phase's name survives its address, whatever it holds", async () => {
  const name = `a&b=c#d?%20 ${MARKUP}`;
  record("odd", "sh", "-c", `${join(root, "build/firn")} annotate "$0"; sleep 0.3`, name);
  const page = await open("odd");
  await page.getByLabel("Phase", { exact: true }).selectOption(name);
  await page.reload();
  await expect.poll(() => outcome(page)).toContain(`only phase ${name}, of`);
});

test("a large job's page holds its late rank and its nodes, and names the command for other ranks", async () => {
  makeJob("many", 1000);
  const page = await open("many#ranks");
  await page.getByLabel("Find a rank or host").fill("node12");
  await rowsOf(page, "Ranks").getByRole("link", { name: "777" }).click();
  await expect.poll(() => rowsOf(page, "Ranks").count()).toBe(1);
  await page.getByLabel("Find a rank or host").fill("");
  await page.getByLabel("Choice of ranks").selectOption({ label: "Ranks on node1" });
  await expect.poll(() => outcome(page)).toMatch(/^only ranks 64-127, .* 64 ranks on 1 node/);
  await page.evaluate(() => (location.hash = "#code?ranks=500-502"));
  expect(await region(page, "Missing part").locator("pre").textContent()).toBe("firn report RUN --ranks 500-502");
  expect(await region(page, "Inventory").count()).toBe(0);
  await page.getByRole("link", { name: "Show the whole run" }).click();
  await region(page, "Inventory").waitFor();
});

test("the keyboard alone reaches the views, the selection and a hotspot", async () => {
  const page = await open("lammps");
  const tabTo = async (wanted) => {
    for (let i = 0; i < 40 && !wanted.test(await focused(page)); i++) await page.keyboard.press("Tab");
    expect(await focused(page)).toMatch(wanted);
  };
  await tabTo(/^Code$/);
  await page.keyboard.press("Enter");
  await expectView(page, "Code");
  await tabTo(/^All ranks/);
  await page.keyboard.press("ArrowDown");
  await expect.poll(() => outcome(page)).toMatch(/^only rank 0/);
  await tabTo(/^LAMMPS_NS::PairLJCut::compute$/);
  await page.keyboard.press("Enter");
  await region(page, "Detail").waitFor();
  await page.keyboard.press("Escape");
  await expect.poll(() => focused(page)).toBe("LAMMPS_NS::PairLJCut::compute");
  expect(addressOf(page)).toBe("#code?ranks=0");
});

test("the theme follows the system until it is switched, and the choice outlives a reload", async () => {
  const page = await open("heat", { colorScheme: "dark" });
  const red = async () => Number((await colourOf(page.locator("body"))).match(/\d+/)[0]);
  expect(await red()).toBeLessThan(50);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  await expect.poll(red).toBeGreaterThan(200);
  await page.reload();
  expect(await red()).toBeGreaterThan(200);
});

test("on a phone, a name breaks only between its parts, unless one is wider than the screen", async () => {
  const places = ["lammps#overview", "lammps#code", "lammps#ranks", "phases#timeline", "waits#waiting", "imported#gpu"];
  for (const place of places) {
    const page = await open(place, PHONE);
    const broken = await page.locator("main code").evaluateAll((all) =>
      all.flatMap((code) => [...code.childNodes]).flatMap((node) =>
        [...(node.nodeValue ?? "").matchAll(/\b\w{2,38}\b/g)].filter(({ 0: word, index }) => {
          const range = document.createRange();
          range.setStart(node, index);
          range.setEnd(node, index + word.length);
          return [...range.getClientRects()].filter(({ width }) => width > 0).length > 1;
        }).map(([word]) => word)));
    expect(await page.locator("main code").count()).toBeGreaterThan(3);
    expect(broken).toEqual([]);
  }
});
