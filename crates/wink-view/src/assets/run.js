// One run: its figures, its timeline and its prompt.

import { changesTab } from "./changes.js";
import { checksTab } from "./checks.js";
import { decisionBlock } from "./decisions.js";
import { deliveryNotice } from "./delivery.js";
import { block, el, entries, fill, having, link, pill, runLink, span, tabs, tiles } from "./dom.js";
import { count, dollars, duration, moment, shown, tokens } from "./format.js";
import { follow, load, route } from "./page.js";
import { runTable } from "./runs.js";
import { stepPane } from "./step.js";
import { banner } from "./waiting.js";

/** @import { Changes, Checks, Ending, Line, Page, Run, Step } from "./types.js" */

/** The statuses of a call that a reader must not miss, from the gravest. */
const NOTABLE = ["in_doubt", "rolled_back", "refused", "denied", "command_failed", "waiting"];

/**
 * Its first paragraph, which opens to the rest.
 * @param {{ kind: string, message: string }} error
 */
function errorNotice({ kind, message }) {
  const [lead, ...rest] = message.split("\n\n");
  const line = [el("strong", `${kind.replaceAll("_", " ")}: `), lead];
  if (rest.length === 0) return el("p.notice.bad", line);
  return el("details.notice.bad", el("summary", line), el("pre", rest.join("\n\n")));
}

/** @param {Run} run */
function header({ summary, waiting, resume, delivery }) {
  const { usage, error, parent, winner } = summary;
  const about = `${summary.agent} · ${summary.model} · ${moment(summary.started_at)}`;
  return [
    el(
      "div.heading",
      el(
        "div",
        el("h1", el("span.mono", summary.id), pill(summary.status)),
        el(
          "p.muted",
          about,
          parent && [" · from ", runLink(parent)],
          winner && [" · won by ", runLink(winner)],
        ),
      ),
      tiles([
        ["Steps", count(summary.steps + (summary.child_steps ?? 0))],
        ["Time", duration(summary.working_ms)],
        ["Tokens in", count(tokens(usage) - usage.output_tokens)],
        ["Tokens out", count(usage.output_tokens)],
        ["Cost", dollars(summary.cost_usd)],
      ]),
    ),
    error && errorNotice(error),
    delivery && deliveryNotice(delivery),
    ...waiting.map(banner),
    resume &&
      el("p.notice", "Every call is decided. If no worker has it: ", el("code.mono", resume)),
  ];
}

/**
 * @param {Run["summary"]} summary
 * @returns {Ending | null}
 */
function endingOf({ status, error }) {
  return error && ["failed", "stopped"].includes(status) ? { status, why: error.message } : null;
}

/**
 * What stands beside a step's calls, where it is never clipped.
 * @param {Line} line
 * @param {Ending | null} ending
 */
function marks({ calls, changes_files, checked }, ending) {
  const statuses = calls.map(({ status }) => status);
  const status =
    NOTABLE.find((it) => statuses.includes(it)) ?? statuses.find((it) => it !== "committed");
  const labelled = (/** @type {string} */ lead, /** @type {string} */ status) =>
    having(el("span.pill", `${lead} ${status}`), { "data-status": status });
  return el(
    "span.flags",
    changes_files && having(el("span.muted", "±"), { title: "It changed files" }),
    status && pill(status),
    checked && !ending && labelled("checks", checked),
    ending && labelled("run", ending.status),
  );
}

/**
 * @param {Line[]} lines
 * @param {(step: number) => string} to
 * @param {Ending | null} ending
 */
function timeline(lines, to, ending) {
  const longest = lines.reduce((most, line) => Math.max(most, line.model_ms + line.tools_ms), 1);
  const rows = lines.map((line) => {
    const { step, calls, text, model_ms, tools_ms, tokens } = line;
    const names = calls.map(({ name, status }) =>
      having(el("span.call", name), { "data-status": status }),
    );
    const what = el("span.clipped", names.length > 0 ? names : text || "(empty)");
    const [model, whole] = [model_ms / longest, (model_ms + tools_ms) / longest];
    const row = link(
      "a.line",
      to(step),
      el("span.muted.number", `${step}`),
      el("span.what", what, marks(line, step === lines.length ? ending : null)),
      el("span.track", span("i.model", 0, model), span("i.tools", model, whole)),
      el("span.number", duration(model_ms + tools_ms)),
      el("span.number.muted", count(tokens)),
    );
    return having(row, { "data-key": `step ${step}` });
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

/** @param {unknown} output */
function outputBlock(output) {
  const kind = el("span.aside", typeof output === "string" ? "text" : "JSON");
  return block(["Output", kind], el("pre.prose", shown(output)));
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
  const ending = endingOf(summary);
  fill(list, [steps, query.get("show"), ending], () => timeline(steps, toStep, ending));
  choose(list, chosen);

  const step = /** @type {Step} */ (await loading);
  const toView = (/** @type {string} */ show) => route(path, query, { show });
  fill(list.nextElementSibling, [step, `${query}`, ending], () =>
    stepPane(step, query.get("show") ?? "", toView, chosen === summary.steps ? ending : null),
  );
}

/** @param {Page} page */
export async function showRun(page) {
  const { main, id, query, signal } = page;
  const path = `/runs/${id}`;
  const tab = query.get("tab") ?? "";
  const toTab = (/** @type {string} */ tab) => route(path, query, { tab });

  await follow(path, page, async (/** @type {Run} */ run) => {
    const { output } = run.summary;
    /** @type {[string, string][]} */
    const choices = [["Steps", toTab("")]];
    if (run.changed_files > 0 || run.deferred.length > 0)
      choices.push(["Changes", toTab("changes")]);
    if (run.verifications > 0 || run.proof) choices.push(["Checks", toTab("checks")]);
    if (run.decisions.length > 0)
      choices.push([`Decisions ${run.decisions.length}`, toTab("decisions")]);
    choices.push(["Prompt", toTab("prompt")]);
    if (output !== null) choices.push(["Output", toTab("output")]);
    if (run.children.length > 0)
      choices.push([`Forks and children ${run.children.length}`, toTab("children")]);

    if (!main.querySelector(".body")) main.replaceChildren(el("div"), el("div.body"));
    const [top, body] = [main.firstElementChild, main.lastElementChild];
    fill(top, [run.summary, run.waiting, run.resume, run.delivery, choices, tab], () => [
      ...header(run),
      tabs(choices, toTab(tab)),
    ]);
    if (tab === "changes") {
      const changes = /** @type {Changes} */ (await load(`${path}/changes`, signal));
      fill(body, [tab, changes], () => changesTab(changes));
    } else if (tab === "checks") {
      const checks = /** @type {Checks} */ (await load(`${path}/checks`, signal));
      const toStep = (/** @type {number} */ step) => route(path, query, { tab: "", step });
      fill(body, [tab, checks], () => checksTab(checks, toStep));
    } else if (tab === "prompt") fill(body, [tab, run.prompt, run.tools], () => prompt(run));
    else if (tab === "decisions")
      fill(body, [tab, run.decisions], () => run.decisions.map(decisionBlock));
    else if (tab === "output")
      fill(body, [tab, output], () => outputBlock(output));
    else if (tab === "children") fill(body, [tab, run.children], () => runTable(run.children));
    // A flow has only its stages to show, and a run of attempts only those.
    else if (run.steps.length === 0 && run.children.length > 0)
      fill(body, [tab, run.children], () => runTable(run.children));
    else await showSteps(body, run, page);
  });
}
