// For bench/run: prints the seconds that a large job's page takes to load, and then the longest time from
// an input to the next frame.
import console from "node:console";
import process from "node:process";
import { launchBrowser } from "./browser.js";

const browser = await launchBrowser();
const page = await browser.newPage();
const start = Date.now();
await page.goto(`file://${process.argv[2]}`);
console.log((Date.now() - start) / 1000);

await page.evaluate(`slowest = 0;
  for (const type of ["click", "input", "popstate"])
    addEventListener(type, ({ timeStamp }) => requestAnimationFrame(() =>
      setTimeout(() => (slowest = Math.max(slowest, performance.now() - timeStamp)))), true);`);
const show = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
await show("Code");
await show("Timeline");
await page.getByRole("img", { name: "mpi-time over time" }).click();
await page.getByLabel("Heat map of ranks").click();
await page.getByRole("img", { name: "cpu-time over time" }).click();
await show("Ranks");
await page.getByRole("button", { name: "In MPI" }).click();
await page.getByLabel("Find a rank or host").fill("node7");
await page.getByRole("img", { name: "Communication matrix" }).click();
// A part is unpacked after the frame that follows the input.
const unpacking = await page.getByLabel("Choice of ranks").evaluate(async (menu) => {
  const begun = globalThis.performance.now();
  menu.selectedIndex = 1;
  menu.dispatchEvent(new globalThis.Event("change", { bubbles: true }));
  while (!menu.ownerDocument.querySelector(".masthead p").textContent.startsWith("only"))
    await new Promise(globalThis.requestAnimationFrame);
  return globalThis.performance.now() - begun;
});
await page.goBack();
await page.waitForTimeout(300);
console.log((Math.max(unpacking, await page.evaluate("slowest")) / 1000).toFixed(3));
await browser.close();
