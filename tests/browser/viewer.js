// Uses the viewer as a person would. `tests/cli/browsing.rs` makes the store, and runs this.

import { execFileSync } from "node:child_process";

import { click, close, modelUrl, page, shows, url, wink } from "./page.js";

const HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>\\u{202e}";

await page.goto(url);
await shows(".tabs a", "all 2");
await click("Show 2 from evals");
await shows("td", HOSTILE);
await page.getByLabel("Filter").fill("notify");
await shows(".tabs a", "all 1");
await click("r1");
await shows(".notice", "Waiting for approval: notify");
await shows(".notice dd", HOSTILE);

// The open page follows the run as another process takes it on.
const refusal = await page.locator(".notice code", { hasText: "deny" }).textContent();
execFileSync(wink, refusal.split(" ").slice(1));
await shows(".pane .pill", "denied");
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
await click("regressed 0");
await shows(".empty", "None.");
await click("improved 1");
await click("fail");
await shows(".pane .prose", HOSTILE);

await close();
