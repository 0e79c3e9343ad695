// The view of waiting and files, and what the first screen shows of it.
import { mkdirSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import {
  MARKUP, PHONE, colourOf, compile, copyStored, expectNoSideways, flameBox, open, openAltered, record,
  region, rowsOf, show, work,
} from "./pages";

beforeAll(() => {
  compile("stalls", "stalls.c", "-g", "-fopenmp");
  copyStored("stored", "format-2-waits");
});

test("a lock's wait names its line, and the join is behind a switch", async () => {
  record("lock", "./stalls", "lock", "0.5");
  const page = await open("lock#waiting");
  const lock = rowsOf(page, "Waits").filter({ hasText: "lock: mutex" }).first();
  expect(await lock.textContent()).toMatch(/update_tablestalls\.c:\d+/);
  const join = rowsOf(page, "Waits").filter({ hasText: "child: join" });
  expect(await join.count()).toBe(0);
  await page.getByLabel("Show idle waits").check();
  await expect.poll(() => join.count()).toBeGreaterThan(0);
  expect(await rowsOf(page, "Threads").count()).toBe(3);
  expect(await region(page, "OpenMP").count()).toBe(0);

  await show(page, "Overview");
  expect(await page.locator("main").textContent()).toMatch(/holds ~?[\d.]+ MiB of memory at its peak/);

  await show(page, "Code");
  await page.getByLabel("Wall time", { exact: true }).check();
  const wait = flameBox(page, "[wait: lock]").first();
  expect(await colourOf(wait)).toBe(await colourOf(region(page, "Flame graph").locator(".swatch.waiting")));
  await wait.click();
  await page.getByLabel("CPU time", { exact: true }).check();
  await expect.poll(() => wait.count()).toBe(0);
  expect(await flameBox(page, "prepare").count()).toBeGreaterThan(0);
});

test("the first screen leaves out idle, negligible and MPI's waits", async () => {
  const page = await openAltered("stored", (report) => {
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

test("a run that only sleeps has a flame graph, and its finding has evidence", async () => {
  record("asleep", "sleep", "1");
  const page = await open("asleep#code");
  expect(await flameBox(page, "[wait: sleep]").count()).toBe(1);
  expect(await page.getByRole("radio").count()).toBe(0);
  await show(page, "Overview");
  const finding = page.locator(".findings li", { hasText: "clock_nanosleep" });
  expect(await finding.locator("details p").first().isVisible()).toBe(false);
  await finding.getByText("Evidence").click();
  expect(await finding.locator("details p").first().innerText()).toMatch(/^threads wait .* there/);
});

test("of ten thousand threads a few are shown, and idle time is not shown as blocked too", async () => {
  const page = await openAltered("stored#waiting", (report) => {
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
  const page = await open("files#waiting", PHONE);
  const row = rowsOf(page, "Files").filter({ hasText: `${folder}/records.dat` });
  await row.locator("summary").click();
  expect(await row.locator("li").first().innerText()).toMatch(/^write in write_records stalls\.c:\d+ takes/);
  const time = await row.locator("td").nth(1).boundingBox();
  expect(time.x + time.width).toBeLessThan(390);
  await expectNoSideways(page);
});

test("OpenMP's regions are listed", async () => {
  record("critical", "env", "OMP_NUM_THREADS=2", "./stalls", "critical", "0.5");
  expect(await rowsOf(await open("critical#waiting"), "Regions").first().textContent()).toMatch(/^accumulate/);
});

test("page faults are listed by function", async () => {
  record("churn", "./stalls", "churn", "0.5");
  const page = await open("churn#waiting");
  expect(await rowsOf(page, "Page faults").first().textContent()).toMatch(/^advancestalls\.c/);
});
