// What each agent has spent on each day, and how its runs ended.

import { el, fill, having, link, pager, table, tabs, tiles } from "./dom.js";
import { count, dollars } from "./format.js";
import { follow, route } from "./page.js";

/** @import { Cost, Page, SpendReport, SpendRow } from "./types.js" */

const PAGE = 100;
/** The server's default is 30 days. */
const PERIODS = /** @type {const} */ ([
  ["Today", 1],
  ["7 days", 7],
  ["30 days", ""],
  ["90 days", 90],
  ["A year", 365],
]);

/** @param {Cost} cost */
function amount({ usd, counted_usd: counted }) {
  if (usd !== null) return dollars(usd);
  return counted > 0 ? `unknown (${dollars(counted)} counted)` : "unknown";
}

/** @param {SpendRow[]} days */
function dayTable(days) {
  const hasHelpers = days.some((row) => row.delegated_cost.counted_usd > 0);
  const rows = days.map((row) => [
    el("span.number", row.day),
    link("a", route("/runs", new URLSearchParams(), { agent: row.agent }), row.agent),
    amount(row.cost),
    ...(hasHelpers ? [amount(row.delegated_cost)] : []),
    ...[row.input_tokens, row.output_tokens, row.started].map(count),
    ...[row.completed, row.failed, row.stopped, row.cancelled].map((runs) =>
      el(runs > 0 ? "span" : "span.muted", count(runs)),
    ),
  ]);
  const headings = [
    ...["Day", "Agent", ">Cost", ...(hasHelpers ? [">Delegated"] : [])],
    ...[">Input tokens", ">Output tokens", ">Started"],
    ...[">Completed", ">Failed", ">Stopped", ">Cancelled"],
  ];
  return table(headings, rows);
}

/**
 * @param {SpendReport} report
 * @param {URLSearchParams} query
 */
function content({ first_day: first, last_day: last, rows, total }, query) {
  const over = (/** @type {string | number} */ days) =>
    route("/spend", query, { days, offset: "" });
  const offset = Number(query.get("offset"));
  const newestFirst = [...rows].sort((a, b) => b.day.localeCompare(a.day));
  const unpriced = total.unpriced_replies;
  return [
    tabs(
      PERIODS.map(([name, days]) => [name, over(days)]),
      over(query.get("days") ?? ""),
    ),
    tiles([
      ["Cost", amount(total.cost)],
      ["Input tokens", count(total.input_tokens)],
      ["Output tokens", count(total.output_tokens)],
      ["Started", count(total.started)],
      ["Completed", count(total.completed)],
      ["Failed", count(total.failed)],
      ["Stopped", count(total.stopped)],
      ["Cancelled", count(total.cancelled)],
    ]),
    unpriced > 0 &&
      el(
        "p.notice",
        `The cost of ${count(unpriced)} ${unpriced === 1 ? "reply" : "replies"} is unknown: `,
        "the model has no prices, the server reported no usage, or a request was abandoned.",
      ),
    rows.length > 0
      ? dayTable(newestFirst.slice(offset, offset + PAGE))
      : el("p.empty", "Nothing ran on these days."),
    pager(offset, PAGE, rows.length, (to) => route("/spend", query, { offset: to })),
    el("p.footnote.muted.small", `From ${first} to ${last}. Days are in UTC.`),
  ];
}

/**
 * The list of agents stays while the figures change, so that it is not closed under the reader.
 * @param {HTMLElement} main
 */
function frame(main) {
  const agent = having(document.createElement("select"), { "aria-label": "Agent" });
  agent.addEventListener("change", () => {
    const query = new URLSearchParams(location.hash.split("?")[1]);
    location.replace(`#${route("/spend", query, { agent: agent.value, offset: "" })}`);
  });
  main.append(el("div.heading", el("h1", "Spend"), el("div.controls", agent)), el("section"));
  return agent;
}

/** @param {Page} page */
export async function showSpend(page) {
  const { main, query } = page;
  const select = main.querySelector("select") ?? frame(main);
  const chosen = query.get("agent") ?? "";
  const path = route("/spend", query, { offset: "" });
  await follow(path, page, (/** @type {SpendReport} */ report) => {
    const names = [...new Set(["", ...report.agents, chosen])];
    if (names.join() !== [...select.options].map((it) => it.value).join() || !select.length) {
      select.replaceChildren(...names.map((name) => new Option(name || "All agents", name)));
    }
    select.value = chosen;
    fill(main.querySelector("section"), [report, `${query}`], () => content(report, query));
  });
}
