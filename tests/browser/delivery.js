// Reads a delivery on a phone, at the stage that the second argument names.

import assert from "node:assert/strict";

import { click, close, page, shows, url } from "./page.js";
import { card, fits, signIn } from "./phone.js";

const stage = process.argv[3];
await page.goto(`${url}#/runs/r1`);
await signIn("o");

if (stage === "waits") {
  await shows("h1", "completed");
  await fits("run");
  let release;
  const held = new Promise((resolve) => (release = resolve));
  await page.route("**/result", (route) => held.then(() => route.continue()));
  await click("Open the inbox");
  await shows(".request-card dd", "acme/calc");
  const buttons = card("r1").getByRole("button");
  assert.deepEqual(await buttons.allTextContents(), ["Approve", "Deny…"]);
  assert.ok(await buttons.first().isDisabled(), "the diff is not yet shown");
  release();
  await shows(".request-card .added", "+sum=4");
  await shows(".request-card h2", /Checks\s*pass/);
  await shows(".request-card .block", "The checks fail without the fix, and pass with it.");
  assert.ok(await buttons.first().isEnabled());
  await fits("delivery");
} else {
  await shows(".delivery", "Delivery: pull request #7");
  const links = await page.locator(".delivery a").evaluateAll((all) => all.map((it) => it.href));
  assert.deepEqual(links, { linked: ["https://forge.test/7"], unlinked: [] }[stage]);
  await click("Decisions 1");
  await shows(".block h2", "by olu");
  await fits(stage);
}
await close();
