// From the address to a page.

import { el } from "./dom.js";
import { showEval, showEvals } from "./evals.js";
import { trouble } from "./http.js";
import { showInbox } from "./inbox.js";
import { showOptimization, showOptimizations } from "./optimizations.js";
import { pause } from "./page.js";
import { arrive } from "./place.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";
import { HAS_SIGN_IN, session } from "./session.js";
import { signIn } from "./signin.js";
import { showSpend } from "./spend.js";

const AREAS = /** @type {const} */ (["runs", "inbox", "spend", "evals", "optimizations"]);

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const fault = /** @type {HTMLElement} */ (document.getElementById("fault"));
let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const settle = arrive();
  const [path = "", search] = location.hash.slice(2).split("?");
  const [section, id] = path.split("/");
  const area = AREAS.find((it) => it === section) ?? "runs";
  if (main.dataset.path !== path) {
    main.dataset.path = path;
    main.replaceChildren();
    scrollTo(0, 0);
  }
  document.title = `${id ?? area} · wink`;
  for (const tab of document.querySelectorAll(".top nav a")) {
    tab.setAttribute("aria-current", String(tab.getAttribute("href") === `#/${area}`));
  }
  const page = {
    main,
    id: id ?? "",
    query: new URLSearchParams(search),
    signal: visit.signal,
    onDrawn() {
      fault.replaceChildren();
      settle();
    },
  };
  const pages = {
    runs: id ? showRun : showRuns,
    inbox: showInbox,
    spend: showSpend,
    evals: id ? showEval : showEvals,
    optimizations: id ? showOptimization : showOptimizations,
  };
  // What is missing now may be there in a moment, as a run that is about to start.
  while (!page.signal.aborted) {
    try {
      if (HAS_SIGN_IN && !session.user) await signIn(page);
      return await pages[area](page);
    } catch (error) {
      if (page.signal.aborted) return;
      if (fault.textContent !== trouble(error))
        fault.replaceChildren(el("p.notice.bad", trouble(error)));
      await pause();
    }
  }
}

addEventListener("hashchange", show);
addEventListener("signedout", show);
addEventListener("keydown", (event) => {
  const relation = { j: "next", k: "prev" }[event.key];
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
  if (!relation || event.ctrlKey || event.metaKey || isTyping) return;
  /** @type {HTMLElement | null} */ (document.querySelector(`a[rel=${relation}]`))?.click();
});
await show();
