// Signs in on a phone and decides. `tests/cli/inbox.rs` makes the runs, and reads the decisions.

import assert from "node:assert/strict";

import { click, close, page, shows, url } from "./page.js";
import { card, fits, press, signIn } from "./phone.js";

const ANA = "a+/=";
const HOSTILE = "<img src=x onerror=alert(1)>\\u{202e}";
const urls = [];
page.on("request", (request) => urls.push(request.url()));

/** Acts beside the page, as the owner of `token`. */
async function send(token, method, path, body) {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
  assert.equal(response.status, 200);
  return response.text();
}

async function denyElsewhere(id) {
  const { runs } = JSON.parse(await send("o", "GET", "api/inbox"));
  const [request] = runs.find((run) => run.id === id).requests;
  const decision = { id: request.id, decision: "deny", reason: "" };
  await send("o", "POST", `v1/runs/${id}/decisions`, decision);
}

const gone = (id) => card(id).waitFor({ state: "detached" });
const says = (id, text) => card(id).locator(".notice", { hasText: text }).waitFor();

await page.goto(`${url}#/inbox`);
assert.equal(await page.getByLabel("Token").getAttribute("type"), "password");
for (const wrong of ["wrong", "世"]) {
  await signIn(wrong);
  await shows(".signin .notice", "not valid");
}
await fits("sign-in");

// A viewer reads, and has no buttons.
await signIn("v");
await shows("#account", "vic · viewer");
await shows(".request-card li", HOSTILE);
assert.equal(await page.locator("main button").count(), 0);
await press(page, "Sign out");
await page.reload();
await signIn(ANA);
await shows("#account", "ana · approver");
await page.reload();

// All of a long argument is on the page.
await shows(".request-card dd", HOSTILE);
const value = card("long").locator("dd");
assert.match(await value.textContent(), /w{300}(\nline){30}END"$/);
assert.ok(await value.evaluate((it) => it.scrollHeight <= it.clientHeight));
await fits("inbox");
await press(card("long"), "Approve");
await shows("[role=status]", "Approved: notify of long.");

// What is being typed outlasts a refresh, and its request being decided by somebody else.
await press(card("gone"), "Deny…");
await page.keyboard.type("Half a thought");
await press(card("deny"), "Deny…");
await page.keyboard.type("Not on a");
await denyElsewhere("gone");
await says("gone", "no longer waits");
await page.keyboard.type(" Friday.");
assert.equal(await card("gone").getByLabel("Reason").inputValue(), "Half a thought");
await press(card("deny"), "Deny");
await gone("deny");

await press(card("edit"), "Edit…");
const json = card("edit").getByLabel("Arguments");
const original = await json.inputValue();
assert.match(original, /"a\\u200bb"/);
for (const [text, fault] of [
  ["{", "not JSON"],
  ["null", "a JSON object"],
  ['{"text": []}', "do not fit"],
]) {
  await json.fill(text);
  await press(card("edit"), "Approve with edits");
  await says("edit", fault);
}
await json.fill(original.replace('b"', 'c"'));
await fits("edit");
await press(card("edit"), "Approve with edits");
await gone("edit");
await press(card("gone"), "Dismiss");
await gone("gone");

// The page has not yet heard of the other decision.
const listed = await send("o", "GET", "api/inbox");
await page.route("**/api/inbox", (route) => route.fulfill({ body: listed }));
await page.waitForResponse("**/api/inbox");
await denyElsewhere("late");
await press(card("late"), "Approve");
await says("late", "Your decision was not recorded");
// Dismissing never hides a request that is still listed.
await press(card("late"), "Dismiss");
await card("late").getByRole("button", { name: "Approve", exact: true }).waitFor();
await page.unroute("**/api/inbox");
await gone("late");

await card("always").getByLabel("later calls").check();
await press(card("always"), "Approve");
await card("never").getByText("A policy has rewritten these arguments").waitFor();
await press(card("never"), "Deny…");
await card("never").getByLabel("rest of this run").check();
await press(card("never"), "Deny");
await card("choose").getByLabel("<img").check();
await press(card("choose"), "Answer");
await card("form").getByLabel("L", { exact: true }).check();
await card("form").getByLabel("note").fill("Soon.");
await press(card("form"), "Answer");
await shows(".empty:visible", "Nothing waits");

await page.goto(`${url}#/runs/deny`);
await click("Decisions 1");
await shows(".block h2", /denied.*by ana · \w+/);
await shows(".block .result", "Not on a Friday.");
await fits("decisions");

// The token is in no URL or cookie, and another tab has it only if it is remembered.
assert.deepEqual(await page.context().cookies(), []);
assert.ok(urls.every((it) => it.startsWith(url) && !decodeURIComponent(it).includes(ANA)));
const tab = await page.context().newPage();
await tab.goto(url);
await tab.getByLabel("Remember").check();
await tab.getByLabel("Token").fill("o");
await press(tab, "Sign in");
await tab.getByText("olu").waitFor();
const third = await page.context().newPage();
await third.goto(url);
await press(third, "Sign out");
await tab.getByLabel("Token").waitFor();

await page.bringToFront();
await send(ANA, "DELETE", "v1/me");
await page.getByLabel("Token").waitFor();
assert.doesNotMatch(await page.locator("body").textContent(), /Friday|ana/);
await signIn("o");
await shows(".block .result", "Not on a Friday.");
await close(/status of (400|401|409)/);
