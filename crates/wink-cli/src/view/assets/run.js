// One run: its figures, its timeline and its prompt.

import { el, having, link, pill, runLink, span, tabs, tiles } from "./dom.js";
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
    error && el("p.notice.bad", el("strong", `${error.kind.replaceAll("_", " ")}: `), error.message),
    ...pending.map(({ tool, question }) =>
      el("p.notice", question ? `Waiting for an answer: ${question.text}` : `Waiting for approval of ${tool}`),
    ),
  ];
}

/**
 * @param {Line[]} lines
 * @param {number} chosen
 * @param {(step: number) => string} to
 */
function timeline(lines, chosen, to) {
  const longest = lines.reduce((most, line) => Math.max(most, line.model_ms + line.tools_ms), 1);
  const rows = lines.map(({ step, calls, text, model_ms, tools_ms, tokens, changes_files }) => {
    const names = calls.map(({ name, status }) =>
      having(el("span.call", name), { "data-status": status ?? "pending" }),
    );
    const [model, whole] = [model_ms / longest, (model_ms + tools_ms) / longest];
    const row = link(
      "a.line",
      to(step),
      el("span.muted.number", `${step}`),
      el("span.clipped", names.length > 0 ? names : text || "(empty)", changes_files && el("span.muted", "±")),
      el("span.track", span("i.model", 0, model), span("i.tools", model, whole)),
      el("span.number", duration(model_ms + tools_ms)),
      el("span.number.muted", count(tokens)),
    );
    const rel = { [chosen - 1]: "prev", [chosen + 1]: "next" }[step] ?? "";
    return having(row, { "aria-current": String(step === chosen), rel });
  });
  const legend = el("span.legend", el("i.model"), "model", el("i.tools"), "tools");
  const head = [el("span.number", "#"), el("span", "Step"), legend, el("span.number", "Time"), el("span.number", "Tokens")];
  return el("div.card.timeline", el("div.line.head", head), rows);
}

/** @param {Run} run */
function prompt({ prompt, params, tools, labels }) {
  const described = tools.map(({ name, description, parameters }) =>
    el("details", el("summary", el("span.mono", name)), el("p", description), el("pre", shown(parameters))),
  );
  const isSet = (/** @type {[string, unknown]} */ [, value]) => value !== null && shown(value) !== "[]";
  return el(
    "div.columns",
    block("Instructions", el("pre.prose", prompt)),
    el(
      "div",
      Object.keys(params).length > 0 && block("Params", entries(Object.entries(params))),
      tools.length > 0 && block("Tools", described),
      Object.keys(labels).length > 0 && block("Labels", entries(Object.entries(labels).filter(isSet))),
    ),
  );
}

/**
 * Replaces the page, and keeps the timeline where it was scrolled to.
 * @param {HTMLElement} main
 * @param {HTMLElement} content
 */
function replace(main, content) {
  const top = main.querySelector(".timeline")?.scrollTop ?? 0;
  main.replaceChildren(content);
  const list = main.querySelector(".timeline");
  const row = list?.querySelector("[aria-current=true]");
  if (!list || !(row instanceof HTMLElement)) return;
  const [above, below] = [row.offsetTop - row.offsetHeight, row.offsetTop + row.offsetHeight];
  list.scrollTop = Math.min(above, Math.max(top, below - list.clientHeight));
}

/** @param {Page} page */
export async function showRun({ main, id, query, signal }) {
  const path = `/runs/${id}`;
  const tab = query.get("tab") ?? "";
  const toTab = (/** @type {string} */ tab) => route(path, query, { tab });

  await follow(path, signal, async (/** @type {Run} */ run) => {
    const { output, steps } = run.summary;
    /** @type {[string, string][]} */
    const choices = [["Steps", toTab("")], ["Prompt", toTab("prompt")]];
    if (output !== null) choices.push(["Output", toTab("output")]);
    if (run.children.length > 0) choices.push([`Forks and children ${run.children.length}`, toTab("children")]);

    let body;
    if (tab === "prompt") body = prompt(run);
    else if (tab === "output") body = block("Output", el("pre.prose", shown(output)));
    else if (tab === "children") body = runTable(run.children);
    else {
      // With no step chosen, the page follows the latest.
      const chosen = Math.min(Number(query.get("step") ?? steps), steps);
      const step = /** @type {Step} */ (await load(`${path}/steps/${chosen}`, signal));
      const lines = timeline(run.steps, chosen, (step) => route(path, query, { step }));
      const pane = stepPane(step, query.get("show") ?? "", (show) => route(path, query, { show }));
      body = el("div.columns.steps", lines, pane);
    }
    replace(main, el("div", header(run), tabs(choices, toTab(tab)), body));
  });
}
