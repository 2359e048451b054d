// Looks at what agents have spent. `tests/cli/spending.rs` makes the store, and runs this.

import { join } from "node:path";

import { click, close, page, shows, url } from "./page.js";

await page.goto(url);
await click("Spend");
await shows(".tiles", "unknown ($2.00 counted)");
await shows(".notice", "The cost of 1 reply is unknown");
await shows("tr", /test\/free\s*unknown/);
await shows("tbody tr:last-child", /test\/<b>old<\/b>\s*\$1\.00/);
const folder = process.env.WINK_SCREENSHOTS;
if (folder) await page.screenshot({ path: join(folder, "spend.png") });

await click("7 days");
await shows(".tiles", "unknown ($1.00 counted)");
await page.getByLabel("Agent").selectOption("test/agent");
await shows(".tiles", /Cost\s*\$1\.00/);
await shows(".tiles", /Failed\s*1/);
await page.reload();
await shows(".tabs [aria-current=true]", "7 days");
await shows(".tiles", /Cost\s*\$1\.00/);

await page.getByRole("link", { name: "test/agent" }).first().click();
await shows(".tabs a", "all 2");
await shows("td", "$1.00");
await close();
