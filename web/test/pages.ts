// What the tests of the page share: real runs, and their pages in a real browser. Any request, message on
// the console or dialog fails the test in which it happens.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { launchBrowser } from "./browser.js";

export const root = resolve("..");
export const work = mkdtempSync(join(tmpdir(), "firn-page-"));
export const MARKUP = "<!--<script></script><img src=x onerror=alert(1)>";
export const PHONE = { viewport: { width: 390, height: 720 } };

const complaints = [];
let browser;

beforeAll(async () => {
  browser = await launchBrowser();
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(complaints.splice(0)).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  rmSync(work, { recursive: true });
});

export function firn(...words) {
  const env = { ...process.env, HOME: work, XDG_CACHE_HOME: work };
  return execFileSync(join(root, "build/firn"), words, { cwd: work, env, maxBuffer: 1e9 }).toString();
}

export const compile = (name, source, ...flags) =>
  execFileSync("gcc", ["-O2", ...flags, join(root, "tests/programs", source), "-o", `${work}/${name}`]);

export const record = (name, ...command) =>
  firn("run", "-q", "-o", name, "--no-calibrate", "--name", MARKUP, "--", ...command);

export function copyStored(name, stored) {
  cpSync(join(root, "tests/runs", stored), `${work}/${name}`, { recursive: true });
  firn("report", name);
}

export function copyLammps(name) {
  execFileSync("tar", ["-xf", join(root, "tests/recordings/lopsided.tar.xz")], { cwd: work });
  cpSync(`${work}/lopsided/lopsided LAMMPS/run`, `${work}/${name}`, { recursive: true });
  firn("report", name);
}

export function makeJob(name, ranks) {
  execFileSync(join(root, "build/synthetic-run"), [`${work}/${name}`, String(ranks), "60"]);
  firn("report", name);
}

export function importTraces(name, ...options) {
  execFileSync(join(root, "tests/tools/make_kineto.py"), [`${work}/${name}-traces`, ...options]);
  firn("import", "-q", `${name}-traces`, "-o", name);
}

export const reportOf = (name, ...options) => JSON.parse(firn("report", "--json", name, ...options));

/** `place` is a run's name, with or without an address: "run#code". */
export async function open(place, options = {}) {
  const [name, address] = place.split(/(?=#)/);
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 }, ...options });
  const url = `file://${work}/${name}/report.html`;
  page.on("request", (request) => request.url() !== url && complaints.push(request.url()));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("dialog", (dialog) => complaints.push(dialog.message()));
  await page.goto(url + (address ?? ""));
  return page;
}

/** The page of a run with some of its data replaced, for what no quick program gives on every machine. */
export function openAltered(place, alter, options = {}) {
  const [name, address = ""] = place.split(/(?=#)/);
  const [head, rest] = readFileSync(`${work}/${name}/report.html`, "utf8").split(/(?<=application\/json">)/);
  const end = rest.indexOf("</script>");
  const report = JSON.parse(rest.slice(0, end));
  alter(report);
  const data = JSON.stringify(report).replaceAll("<", "\\u003c");
  mkdirSync(`${work}/altered`, { recursive: true });
  writeFileSync(`${work}/altered/report.html`, head + data + rest.slice(end));
  return open(`altered${address}`, options);
}

export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const rowsOf = (page, name) => page.getByRole("table", { name, exact: true }).locator("tbody tr");
export const flameBox = (page, name) => page.locator(".flame").getByRole("button", { name, exact: true });
export const colourOf = (element) => element.evaluate((node) => getComputedStyle(node).backgroundColor);
export const tabs = (page) => page.getByRole("navigation", { name: "Views" }).getByRole("link");
export const addressOf = (page) => new URL(page.url()).hash;

export async function expectView(page, title) {
  await expect.poll(() => page.locator("nav [aria-current]").textContent()).toBe(title);
}

export async function show(page, title) {
  await tabs(page).filter({ hasText: title }).click();
  await expectView(page, title);
}

export async function pointAt(plot, across, down) {
  await plot.scrollIntoViewIfNeeded();
  const box = await plot.boundingBox();
  return [box.x + box.width * across, box.y + box.height * down];
}

export async function expectNoSideways(page) {
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  expect(width).toBeLessThanOrEqual(page.viewportSize().width);
}

export async function expectApart(labels) {
  const boxes = await labels.evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  expect(boxes.length).toBeGreaterThan(1);
  expect(boxes.filter((a) => boxes.some((b) => a !== b && meet(a, b)))).toEqual([]);
}
