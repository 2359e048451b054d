// Reads an optimization: its result, its candidates, and what each changed.

import { click, close, page, shows, url } from "./page.js";

await page.goto(url);
await click("Optimizations");
await shows("td", "0.0% → 100.0%");
await click("cases.csv");
await shows(".verdict", "10 improved · 0 regressed · p = 0.002");
await shows("tr:has(a:text('#2')):has(.pill:text('winner'))", "0 → 10 of 10");
await shows(".diff .removed", "Say <${word}>");
await shows(".diff .added", "Shout <${word}> <b>loudly</b>");

await click("#1");
await shows(".notice", "it lacked the placeholder");
await page.locator(".runs a").click();
await shows("main", "wink/reflect");
await close();
