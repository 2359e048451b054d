// The list of runs.

import { el, fill, having, link, pager, pill, runLink, table, tabs } from "./dom.js";
import { count, dollars, duration, moment } from "./format.js";
import { follow, route } from "./page.js";

/** @import { Catalogue, Page, Row } from "./types.js" */

const STATUSES = ["running", "waiting", "stopped", "failed", "completed"];
const MAX_INDENT = 8;

/** @param {Row[]} runs */
export function runTable(runs) {
  const rows = runs.map((run) => {
    const name = el("span.lineage", run.parent && el("span.muted", "↳ "), runLink(run.id));
    name.style.paddingLeft = `${Math.min(run.depth, MAX_INDENT)}em`;
    if (run.parent) name.title = `from ${run.parent}`;
    return [
      name,
      pill(run.status),
      [el("div", run.agent), el("div.muted.small", run.model)],
      el("div.clipped", run.result),
      count(run.steps),
      count(run.tokens),
      dollars(run.cost_usd),
      duration(run.working_ms),
      el("span.muted", moment(run.started_at)),
    ];
  });
  const headings = [
    "Run",
    "Status",
    "Agent",
    "Result",
    ">Steps",
    ">Tokens",
    ">Cost",
    ">Time",
    ">Started",
  ];
  return table(headings, rows);
}

/**
 * The controls stay while the list changes, so that typing is not interrupted.
 * @param {HTMLElement} main
 */
function frame(main) {
  const search = having(document.createElement("input"), {
    type: "search",
    placeholder: "Filter by id, agent, model or result",
    "aria-label": "Filter",
  });
  const agent = having(document.createElement("select"), { "aria-label": "Agent" });
  const filter = () => {
    const query = new URLSearchParams(location.hash.split("?")[1]);
    const changes = { q: search.value, agent: agent.value, offset: "" };
    location.replace(`#${route("/runs", query, changes)}`);
  };
  search.addEventListener("input", filter);
  agent.addEventListener("change", filter);
  main.append(
    el("div.heading", el("h1", "Runs"), el("div.controls", search, agent)),
    el("section"),
  );
}

/** @param {Page} page */
export async function showRuns(page) {
  const { main, query } = page;
  if (!main.querySelector("input")) frame(main);
  const search = /** @type {HTMLInputElement} */ (main.querySelector("input"));
  const agent = /** @type {HTMLSelectElement} */ (main.querySelector("select"));
  if (document.activeElement !== search) search.value = query.get("q") ?? "";

  await follow(`/runs?${query}`, page, (/** @type {Catalogue} */ list) => {
    if (agent.length !== list.agents.length + 1) {
      const options = list.agents.map((name) => new Option(name, name));
      agent.replaceChildren(new Option("All agents", ""), ...options);
    }
    agent.value = query.get("agent") ?? "";
    const byStatus = (/** @type {string} */ status) =>
      route("/runs", query, { status, offset: "" });
    const all = Object.values(list.statuses).reduce((sum, some) => sum + some, 0);
    /** @type {[string, string][]} */
    const choices = STATUSES.map((name) => [
      `${name} ${count(list.statuses[name] ?? 0)}`,
      byStatus(name),
    ]);
    const none = list.agents.length > 0 ? "No run matches." : `No runs in ${list.store} yet.`;
    const evals = query.get("evals") ? "" : "true";
    const toggle = link(
      "a.toggle",
      route("/runs", query, { evals, offset: "" }),
      `${evals ? "Show" : "Hide"} ${count(list.eval_runs)} from evals`,
    );
    fill(main.querySelector("section"), [list, `${query}`], () => [
      list.eval_runs > 0 && having(toggle, { "data-key": "evals" }),
      tabs([[`all ${count(all)}`, byStatus("")], ...choices], byStatus(query.get("status") ?? "")),
      ...list.unreadable.map((error) => el("p.notice.bad", error)),
      list.runs.length > 0 ? runTable(list.runs) : el("p.empty", none),
      pager(Number(query.get("offset")), list.page, list.total, (offset) =>
        route("/runs", query, { offset }),
      ),
    ]);
  });
}
