// Reads the checks, the proof and the deferred calls of a run of attempts.

import { execFileSync } from "node:child_process";

import { click, close, page, shows, url, wink } from "./page.js";

await page.goto(`${url}#/runs/r1`);
await click("Checks");
await shows(".block:has(h2:text('Baseline'))", "sum is 5");
await shows(".block code", "wink prove r1");
execFileSync(wink, ["prove", "r1"], { stdio: "ignore" });
await shows(".block", "The checks fail without the fix, and pass with it.");

await click("Changes");
await shows(".diff .hunk", "needed");
await shows(".block:has(h2:has-text('notify'))", '"It is 4."');
await shows(".block .pill", "queued");
execFileSync(wink, ["apply", "r1"], { stdio: "ignore" });
await shows(".block .pill", "performed");

await page.locator(".heading p a").click();
await shows(".line .pill", "checks pass");
await shows(".pane .block", "the checks failed before the change");

await click("Runs");
await page.locator("tr", { hasText: "failed" }).getByRole("link").click();
await shows(".line .pill", "run failed");
await shows(".pane h2", "The run failed here");
await close();
