// One run: its figures, its timeline and its prompt.

import { el, fill, having, link, pill, runLink, span, tabs, tiles } from "./dom.js";
import { count, dollars, duration, moment, shown, tokens } from "./format.js";
import { follow, load, route } from "./page.js";
import { runTable } from "./runs.js";
import { block, entries, stepPane } from "./step.js";

/** @import { Line, Page, Run, Step } from "./types.js" */

/** @param {Run} run */
function header({ summary }) {
  const { usage, error, pending, parent } = summary;
  const about = `${summary.agent} · ${summary.model} · ${moment(summary.started_at)}`;
  return [
    el(
      "div.heading",
      el(
        "div",
        el("h1", el("span.mono", summary.id), pill(summary.status)),
        el("p.muted", about, parent && [" · from ", runLink(parent)]),
      ),
      tiles([
        ["Steps", count(summary.steps)],
        ["Time", duration(summary.working_ms)],
        ["Tokens in", count(tokens(usage) - usage.output_tokens)],
        ["Tokens out", count(usage.output_tokens)],
        ["Cost", dollars(summary.cost_usd)],
      ]),
    ),
    error &&
      el("p.notice.bad", el("strong", `${error.kind.replaceAll("_", " ")}: `), error.message),
    ...pending.map(({ tool, question }) =>
      el(
        "p.notice",
        el("strong", question ? "Waiting for an answer: " : "Waiting for approval: "),
        question?.text ?? tool,
        el("span.mono", question ? `wink answer ${summary.id} TEXT` : `wink approve ${summary.id}`),
      ),
    ),
  ];
}

/**
 * @param {Line[]} lines
 * @param {(step: number) => string} to
 */
function timeline(lines, to) {
  const longest = lines.reduce((most, line) => Math.max(most, line.model_ms + line.tools_ms), 1);
  const rows = lines.map(({ step, calls, text, model_ms, tools_ms, tokens, changes_files }) => {
    const names = calls.map(({ name, status }) =>
      having(el("span.call", name, status !== "committed" && pill(status)), {
        "data-status": status,
      }),
    );
    const mark = having(el("span.muted", changes_files && "±"), { title: "It changed files" });
    const [model, whole] = [model_ms / longest, (model_ms + tools_ms) / longest];
    return link(
      "a.line",
      to(step),
      el("span.muted.number", `${step}`),
      el("span.what", el("span.clipped", names.length > 0 ? names : text || "(empty)"), mark),
      el("span.track", span("i.model", 0, model), span("i.tools", model, whole)),
      el("span.number", duration(model_ms + tools_ms)),
      el("span.number.muted", count(tokens)),
    );
  });
  const legend = el("span.legend", el("i.model"), "model", el("i.tools"), "tools");
  const head = [
    el("span.number", "#"),
    el("span", "Step"),
    legend,
    el("span.number", "Time"),
    el("span.number", "Tokens"),
  ];
  return [el("div.line.head", head), ...rows];
}

/** @param {Run} run */
function prompt({ prompt, params, tools, labels }) {
  const described = tools.map(({ name, description, parameters }) =>
    el(
      "details",
      el("summary.clipped", el("span.mono", name), el("span.muted", description)),
      el("p", description),
      el("pre", shown(parameters)),
    ),
  );
  const isSet = (/** @type {[string, unknown]} */ [, value]) =>
    value !== null && shown(value) !== "[]";
  return el(
    "div.columns",
    block("Instructions", el("pre.prose", prompt)),
    el(
      "div",
      Object.keys(params).length > 0 && block("Params", entries(Object.entries(params))),
      tools.length > 0 && block("Tools", described),
      Object.keys(labels).length > 0 &&
        block("Labels", entries(Object.entries(labels).filter(isSet))),
    ),
  );
}

/**
 * Marks the chosen step. A new choice is scrolled into the timeline's view, and the page stays put.
 * @param {HTMLElement} list
 * @param {number} chosen
 */
function choose(list, chosen) {
  const rows = list.querySelectorAll("a");
  rows.forEach((row, at) => {
    const rel = { [chosen - 1]: "prev", [chosen]: "self", [chosen + 1]: "next" }[at + 1] ?? "";
    if (row.rel !== rel) having(row, { rel, "aria-current": String(rel === "self") });
  });
  const row = rows[chosen - 1];
  if (list.dataset.chosen === `${chosen}` || !row) return;
  list.dataset.chosen = `${chosen}`;
  const [above, below] = [row.offsetTop - row.offsetHeight, row.offsetTop + row.offsetHeight];
  list.scrollTop = Math.min(above, Math.max(list.scrollTop, below - list.clientHeight));
}

/**
 * @param {Element | null} body
 * @param {Run} run
 * @param {Page} page
 */
async function showSteps(body, { summary, steps }, { id, query, signal }) {
  const path = `/runs/${id}`;
  // With no step chosen, the page follows the latest.
  const chosen = Math.min(Number(query.get("step") ?? summary.steps), summary.steps);
  const loading = load(`${path}/steps/${chosen}`, signal);
  fill(body, "steps", () => el("div.columns.steps", el("div.card.timeline"), el("div.detail")));
  const list = /** @type {HTMLElement} */ (body?.querySelector(".timeline"));
  const toStep = (/** @type {number} */ step) => route(path, query, { step });
  fill(list, [steps, query.get("show")], () => timeline(steps, toStep));
  choose(list, chosen);

  const step = /** @type {Step} */ (await loading);
  const toView = (/** @type {string} */ show) => route(path, query, { show });
  fill(list.nextElementSibling, [step, `${query}`], () =>
    stepPane(step, query.get("show") ?? "", toView),
  );
}

/** @param {Page} page */
export async function showRun(page) {
  const { main, id, query, signal } = page;
  const path = `/runs/${id}`;
  const tab = query.get("tab") ?? "";
  const toTab = (/** @type {string} */ tab) => route(path, query, { tab });

  await follow(path, signal, async (/** @type {Run} */ run) => {
    const { output } = run.summary;
    /** @type {[string, string][]} */
    const choices = [
      ["Steps", toTab("")],
      ["Prompt", toTab("prompt")],
    ];
    if (output !== null) choices.push(["Output", toTab("output")]);
    if (run.children.length > 0)
      choices.push([`Forks and children ${run.children.length}`, toTab("children")]);

    if (!main.querySelector(".body")) main.replaceChildren(el("div"), el("div.body"));
    const [top, body] = [main.firstElementChild, main.lastElementChild];
    fill(top, [run.summary, choices, tab], () => [...header(run), tabs(choices, toTab(tab))]);
    if (tab === "prompt") fill(body, [tab, run.prompt, run.tools], () => prompt(run));
    else if (tab === "output")
      fill(body, [tab, output], () => block("Output", el("pre.prose", shown(output))));
    else if (tab === "children") fill(body, [tab, run.children], () => runTable(run.children));
    // A flow has only its stages to show.
    else if (run.steps.length === 0 && run.children.length > 0)
      fill(body, [tab, run.children], () => runTable(run.children));
    else await showSteps(body, run, page);
  });
}
