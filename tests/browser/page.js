// Chromium on the viewer whose address is the first argument, and what every script asks of it.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
export const [url, wink, modelUrl] = process.argv.slice(2);
assert.ok(url, "give the address of a viewer");

const folders = process.env.PATH.split(delimiter);
const executablePath = folders.map((folder) => join(folder, "chromium")).find(existsSync);
const browser = await chromium.launch({ executablePath, args: FLAGS });
export const page = await (await browser.newContext()).newPage();
const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
const { host } = new URL(url);
page.on("request", (request) => new URL(request.url()).host !== host && faults.push(request.url()));

export const click = (name) => page.getByRole("link", { name, exact: true }).click();

/** Waits for `text` under `selector`. No text may have become markup by then. */
export async function shows(selector, text) {
  await page.locator(selector, { hasText: text }).first().waitFor();
  assert.equal(await page.locator("main :is(img, script, b)").count(), 0);
}

/** Ends the script, which fails if the page reported an error that is not `expected`. */
export async function close(expected = /^$/) {
  assert.deepEqual(
    faults.filter((fault) => !expected.test(fault)),
    [],
  );
  await browser.close();
}
