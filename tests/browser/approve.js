// Usage: node approve.js URL TOKEN TEXT
//
// Signs in on a phone, waits for a request in the inbox that shows TEXT, and approves it. It exits 0
// once the server has recorded the approval and the request has gone.

import assert from "node:assert/strict";

const [url, token, text] = process.argv.slice(2);
assert.ok(url && token && text, "give a URL, a token and a text, none of them empty");

// These start the browser.
const { close, page } = await import("./page.js");
const { press, signIn } = await import("./phone.js");
page.setDefaultTimeout(120_000);

/** Waits for `wanted`, and fails at once with the text of `refusal` if that comes first. */
async function expect(wanted, refusal) {
  await wanted.or(refusal).first().waitFor();
  assert.deepEqual(await refusal.allTextContents(), []);
}

await page.goto(`${url}#/inbox`);
await signIn(token);
await expect(page.locator("#account button"), page.locator(".signin .notice"));

const request = page.locator(".request-card", { hasText: text }).first();
const element = await request.elementHandle();
await press(request, "Approve");
await expect(page.locator("[role=status] .good"), request.locator("[role=alert] .notice"));
await element.waitForElementState("hidden");
// The server may have been away while the script waited.
await close(/^Failed to load resource/);
