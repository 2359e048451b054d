// Values that look alike, a page that fails at first, and the reader's place among many runs.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { click, close, page, shows, url, wink } from "./page.js";

const place = () =>
  page.evaluate(() => [globalThis.scrollY, globalThis.document.activeElement.textContent]);
const fork = (id) => execFileSync(wink, ["fork", "r1", "--at", "1", "--id", id], { stdio: "ignore" });

await page.goto(`${url}#/runs/r1?step=1`);
await shows(".pane dd", "100");
const values = await page.locator(".pane dd").allTextContents();
assert.deepEqual(values.slice(-4), ['"a\\u{200b}b"', "100", '"100"', '"❤️👩‍💻"']);
await shows(".pane mark", "200b");
// The fourth call fails, and the row is too narrow to name it.
const [flag, row] = await Promise.all(
  [".line .pill", ".line .what"].map((part) => page.locator(part).first().boundingBox()),
);
assert.ok(flag.x + flag.width <= row.x + row.width + 1);
await shows(".line .pill", "refused");

await page.goto(`${url}#/runs/later`);
await shows("#fault", "later");
fork("later");
await shows("h1", "later");
await page.locator("#fault:empty").waitFor({ state: "attached" });

await click("Runs");
await click("Next");
await shows(".pager", "101–200");
const paged = await place();
assert.ok(paged[0] > 1000 && paged[1] === "Next", `${paged}`);

const link = page.locator("tbody a").nth(60);
const name = await link.textContent();
await link.focus();
await page.waitForFunction(() => globalThis.history.state?.y === globalThis.scrollY);
const left = await place();
await page.keyboard.press("Enter");
await shows("h1", name);
for (const comeBack of [() => page.goBack(), () => page.reload()]) {
  await comeBack();
  await page.locator("a:focus", { hasText: name }).waitFor();
  assert.deepEqual(await place(), left);
}
fork("newest");
await shows(".pager", "of 213");
assert.deepEqual(await place(), left);
await close(/404/);
