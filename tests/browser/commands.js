// The inbox of `wink view`, which shows commands in place of buttons.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { close, page, shows, url, wink } from "./page.js";
import { card, fits } from "./phone.js";

await page.goto(`${url}#/inbox`);
await shows(".request-card li", "size: Size (S, L)");
assert.equal(await page.locator("button").count(), 0);
await fits("commands");

const command = await card("deny").locator("code", { hasText: "wink deny" }).textContent();
execFileSync(wink, command.split(" ").slice(1), { stdio: "ignore" });
await card("deny").waitFor({ state: "detached" });
assert.equal(await page.locator(".request-card").count(), 8);
await close();
