// Uses the viewer as a person would. `tests/cli/viewing.rs` makes the store, and runs this.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>\\u{202e}";
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const [url, wink, modelUrl] = process.argv.slice(2);

const folders = process.env.PATH.split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
const browser = await chromium.launch({ executablePath, args: FLAGS });
const page = await browser.newPage();
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
const { host } = new URL(url);
page.on("request", (request) => new URL(request.url()).host !== host && faults.push(request.url()));

const click = (name) => page.getByRole("link", { name, exact: true }).click();

/** Waits for `text` under `selector`. No text may have become markup by then. */
async function shows(selector, text) {
  await page.locator(selector, { hasText: text }).first().waitFor();
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
}

await page.goto(url);
await shows("td", HOSTILE);
await page.getByLabel("Filter").fill("notify");
await shows(".tabs a", "all 1");
await click("r1");
await shows(".notice", "Waiting for approval: notify");

// The open page follows the run as another process takes it on.
execFileSync(wink, ["deny", "r1"]);
execFileSync(wink, ["resume", "r1", "--base-url", modelUrl]);
await shows("h1", "completed");
await shows(".pane .prose", HOSTILE);

await page.keyboard.press("k");
await shows(".pane .pill", "denied");
await page.keyboard.press("k");
await shows(".pane .pill", "rolled back");
await shows(".pane .added", HOSTILE);
await shows(".pane dd", "18446744073709551615");
await click("State so far");
await shows(".pane h2", "wink.plan");
await click("Files so far");
await shows(".pane .file", "a.txt");
await click("Prompt");
await shows(".prose", "Work.");
await click("Forks and children 1");
await click("f1");
await shows(".pane", "Again.");

await click("Evals");
await click("cases.jsonl");
await shows(".verdict", "100.0 points");
await shows(".chart", "100.0%");
await click("fail");
await shows(".pane .prose", HOSTILE);

assert.deepEqual(faults, []);
await browser.close();
