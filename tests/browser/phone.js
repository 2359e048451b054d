// What the scripts for the inbox share: a phone's screen, signing in, and finding a request.

import assert from "node:assert/strict";
import { join } from "node:path";

import { page } from "./page.js";

const WIDTH = 360;
await page.setViewportSize({ width: WIDTH, height: 740 });

export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

/** The request of the run `id`. */
export const card = (id) => page.locator(`.request-card:has(> header a:text-is("${id}"))`);

export async function signIn(token) {
  await page.getByLabel("Token").fill(token);
  await press(page, "Sign in");
}

/**
 * Fails if the page scrolls sideways, or has a control that is too small for a finger. With a folder
 * in `WINK_SCREENSHOTS`, it saves the page there as `name`.
 */
export async function fits(name) {
  const folder = process.env.WINK_SCREENSHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), WIDTH, name);
  const controls = page.locator(":is(button, .choice, textarea, .top nav a):visible");
  const boxes = await controls.evaluateAll((all) =>
    all.map((it) => ({ text: it.textContent, ...it.getBoundingClientRect().toJSON() })),
  );
  const unfit = boxes.filter(({ height, right }) => height < 44 || right > WIDTH);
  assert.deepEqual(unfit, [], name);
}
