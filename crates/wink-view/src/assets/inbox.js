// The requests that wait for a person. A card is drawn once and never moved, so that a refresh
// keeps what is being typed in it.

import { requestCard } from "./card.js";
import { el, fill, having } from "./dom.js";
import { count } from "./format.js";
import { follow } from "./page.js";
import { HAS_SIGN_IN, canDecide } from "./session.js";
import { DELIVER } from "./waiting.js";

/** @import { Card, Inbox, Page, Request, WaitingRun } from "./types.js" */

/** How long buttons ignore a press once the cards have moved, so that it cannot hit another's. */
const SETTLE_MS = 600;

/**
 * A result is drawn again if its run has done more work since.
 * @param {WaitingRun} run
 * @param {Request} request
 */
function keyOf(run, request) {
  return JSON.stringify([run.id, request.id, request.tool === DELIVER && run.steps]);
}

/** @param {Page} page */
export async function showInbox(page) {
  const [notices, list] = [el("div"), el("div.requests")];
  const done = having(el("div"), { role: "status" });
  const empty = el("p.empty", "Nothing waits for a person.");
  const why = HAS_SIGN_IN
    ? "Your token can only read. An approver or an operator can decide."
    : "This viewer only reads. Decide with the commands under each request.";
  const heading = el("div.heading", el("h1", "Inbox"), !canDecide() && el("p.muted", why));
  empty.hidden = true;
  page.main.replaceChildren(el("div.inbox", heading, notices, done, list, empty));

  /** @type {Map<string, Card>} */
  const cards = new Map();
  /** Those decided here. A list that was fetched before a decision still has its request. */
  const decided = new Set();
  /** @type {WaitingRun[]} */
  let runs = [];
  let settling = 0;

  /** @param {string} key @param {string} message Empty unless it was decided here. */
  function close(key, message) {
    cards.get(key)?.element.remove();
    cards.delete(key);
    if (message) {
      decided.add(key);
      done.replaceChildren(el("p.notice.good", message));
    }
    list.classList.add("settling");
    clearTimeout(settling);
    settling = setTimeout(() => list.classList.remove("settling"), SETTLE_MS);
    // A request that was dismissed, and waits after all, gets a new card.
    addCards();
  }

  function addCards() {
    for (const run of runs) {
      for (const request of run.requests) {
        const key = keyOf(run, request);
        if (cards.has(key) || decided.has(key)) continue;
        const card = requestCard(run, request, page.signal, (message) => close(key, message));
        cards.set(key, card);
        list.append(card.element);
      }
    }
    empty.hidden = cards.size > 0;
  }

  await follow("/inbox", page, (/** @type {Inbox} */ inbox) => {
    runs = inbox.runs;
    const listed = new Set(runs.flatMap((run) => run.requests.map((it) => keyOf(run, it))));
    for (const key of decided) if (!listed.has(key)) decided.delete(key);
    for (const [key, card] of cards) if (!listed.has(key)) card.unlist();
    addCards();
    const fault = `Runs that cannot be read, and are left out: ${count(inbox.unreadable)}.`;
    fill(notices, inbox.unreadable, () => inbox.unreadable > 0 && el("p.notice.bad", fault));
  });
}
