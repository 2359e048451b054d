// From the address to a page.

import { el } from "./dom.js";
import { showEval, showEvals } from "./evals.js";
import { showOptimization, showOptimizations } from "./optimizations.js";
import { pause, trouble } from "./page.js";
import { arrive } from "./place.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const fault = /** @type {HTMLElement} */ (document.getElementById("fault"));
let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const settle = arrive();
  const [path = "", search] = location.hash.slice(2).split("?");
  const [section, id] = path.split("/");
  const area = section === "evals" || section === "optimizations" ? section : "runs";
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
    evals: id ? showEval : showEvals,
    optimizations: id ? showOptimization : showOptimizations,
  };
  // What is missing now may be there in a moment, as a run that is about to start.
  while (!page.signal.aborted) {
    try {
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
addEventListener("keydown", (event) => {
  const relation = { j: "next", k: "prev" }[event.key];
  if (!relation || event.ctrlKey || event.metaKey || event.target instanceof HTMLInputElement)
    return;
  /** @type {HTMLElement | null} */ (document.querySelector(`a[rel=${relation}]`))?.click();
});
await show();
