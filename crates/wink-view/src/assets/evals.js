// The list of evals, and the comparison of one eval's experiments.

import { block, el, fill, having, link, pager, pill, slotOf, span, table, tabs } from "./dom.js";
import { chance, count, dollars, duration, moment, percent, tokens } from "./format.js";
import { follow, load, route } from "./page.js";

/** @import { Comparison, Experiment, Page, Report, Sample } from "./types.js" */

const PAGE = 100;
const COLOURS = 6;

/**
 * A bar for each experiment.
 * @param {Experiment[]} experiments
 * @param {(experiment: Experiment) => number} value
 * @param {(value: number) => string} label
 * @param {{ full?: number, range?: (experiment: Experiment) => [number, number] }} scale
 */
function chart(experiments, value, label, { full, range } = {}) {
  const most = full ?? (Math.max(...experiments.map((e) => range?.(e)[1] ?? value(e))) || 1);
  const rows = experiments.flatMap((experiment, at) => {
    const [low, high] = range?.(experiment) ?? [];
    const whisker =
      low !== undefined && high !== undefined && span("i.whisker", low / most, high / most);
    return [
      el("span.clipped", experiment.name),
      el("span.track", span(`i.series${at % COLOURS}`, 0, value(experiment) / most), whisker),
      el("span.number", label(value(experiment))),
    ];
  });
  return el("div.chart", rows);
}

/** @param {Experiment[]} experiments */
function passRates(experiments) {
  return chart(experiments, (e) => e.pass_rate, percent, {
    full: 1,
    range: (e) => e.pass_rate_interval,
  });
}

/**
 * @param {Experiment[]} experiments
 * @param {"pass_at_k" | "pass_all_k"} figure
 * @param {number} k
 */
function byK(experiments, figure, k) {
  return chart(experiments, (e) => e[figure]?.[k] ?? 0, percent, { full: 1 });
}

/** @param {Page} page */
export async function showEvals(page) {
  const slot = slotOf(page.main);
  await follow("/evals", page, (/** @type {Report[]} */ reports) => {
    const rows = reports.map((report) => [
      [link("a", `/evals/${report.id}`, report.dataset), el("div.muted.small", report.scorer)],
      report.agent,
      passRates(report.experiments),
      count(report.experiments[0]?.total ?? 0),
      el("span.muted", moment(report.finished_at)),
    ]);
    const headings = ["Dataset", "Agent", "Pass rate", ">Runs each", ">Finished"];
    const none = el("p.empty", "No evals yet. Run one with wink eval AGENT DATASET.");
    fill(slot, reports, () => [
      el("div.heading", el("h1", "Evals")),
      rows.length > 0 ? table(headings, rows) : none,
    ]);
  });
}

/** @param {Comparison} comparison */
function verdict({
  experiment,
  baseline,
  pass_rate_difference: gain,
  p_value: p,
  improved,
  regressed,
}) {
  const lead = improved.length > regressed.length ? "better" : "worse";
  const points = `${gain < 0 ? "−" : "+"}${Math.abs(gain * 100).toFixed(1)} points`;
  return el(
    "p.card.verdict",
    pill(p < 0.05 ? lead : "could_be_chance"),
    el("span", el("strong", experiment), " against ", el("strong", baseline), `: ${points}`),
    el("span.aside", `${improved.length} improved · ${regressed.length} regressed · ${chance(p)}`),
  );
}

/** @param {Sample[]} runs The repeats of one sample in one experiment. */
function cell(runs) {
  const marks = runs.map(({ run, passed, error, score }) =>
    having(link("a", `/runs/${run}`, pill(error ? "error" : passed ? "pass" : "fail")), {
      title: `score ${score}`,
    }),
  );
  const telling = runs.find((run) => !run.passed) ?? runs[0];
  const why = telling?.error ?? telling?.reason;
  return [
    el("div.marks", marks, el("span.clipped", telling?.output)),
    why && el(why.includes("\n") ? "pre.small.output" : "div.muted.small.wraps", why),
  ];
}

/**
 * @param {Report} report
 * @param {URLSearchParams} query
 */
function samples({ id, experiments, comparisons, repeats }, query) {
  const all = Array.from({ length: (experiments[0]?.total ?? 0) / repeats }, (_, at) =>
    experiments.map((experiment) => experiment.samples.slice(at * repeats, (at + 1) * repeats)),
  );
  const name = (/** @type {Sample[][]} */ row) => row[0]?.[0]?.id ?? "";
  const that = (/** @type {"improved" | "regressed"} */ change) => {
    const ids = new Set(comparisons.flatMap((comparison) => comparison[change]));
    return all.filter((row) => ids.has(name(row)));
  };
  /** @type {Record<string, Sample[][][]>} */
  const groups = {
    all,
    ...(comparisons.length > 0 && { regressed: that("regressed"), improved: that("improved") }),
    failed: all.filter((row) => row.flat().some((run) => !run.passed)),
    errors: all.filter((row) => row.flat().some((run) => run.error)),
  };
  const [show, offset] = [query.get("show") ?? "all", Number(query.get("offset"))];
  const to = (/** @type {string} */ show) => route(`/evals/${id}`, query, { show, offset: "" });
  const chosen = groups[show] ?? all;
  const rows = chosen
    .slice(offset, offset + PAGE)
    .map((row) => [el("span.mono", name(row)), ...row.map(cell)]);
  return [
    tabs(
      Object.entries(groups).map(([group, { length }]) => [`${group} ${count(length)}`, to(group)]),
      to(show),
    ),
    rows.length > 0
      ? table(["Sample", ...experiments.map((e) => ` ${e.name}`)], rows)
      : el("p.empty", "None."),
    pager(offset, PAGE, chosen.length, (offset) => route(`/evals/${id}`, query, { offset })),
  ];
}

/** The open report, which is not fetched again for each page of its samples. @type {Report | undefined} */
let report;

/** @param {Page} page */
export async function showEval({ main, id, query, signal, onDrawn }) {
  if (report?.id !== id || !main.hasChildNodes()) {
    report = /** @type {Report} */ (await load(`/evals/${id}`, signal));
  }
  const { experiments, repeats: k, unsupported = [] } = report;
  const about = `${report.agent} · scored by ${report.scorer} · ${moment(report.finished_at)}`;
  const note = (/** @type {string} */ text) => el("span.aside", text);
  const isPriced = experiments.every((e) => e.cost_usd !== null);
  const charts = el(
    "div.charts",
    block(["Pass rate", note("with its 95% interval")], passRates(experiments)),
    block(
      "Mean score",
      chart(
        experiments,
        (e) => e.mean_score,
        (score) => score.toFixed(2),
        { full: 1 },
      ),
    ),
    block(
      ["Time per run", note("median, and 95th percentile")],
      chart(experiments, (e) => e.latency_ms.p50, duration, {
        range: (e) => [e.latency_ms.p50, e.latency_ms.p95],
      }),
    ),
    block(
      "Tokens per run",
      chart(experiments, (e) => Math.round(tokens(e.usage) / e.total), count),
    ),
    isPriced &&
      block(
        "Total cost",
        chart(experiments, (e) => e.cost_usd ?? 0, dollars),
      ),
    experiments.every((e) => e.cost_per_solved_usd) &&
      block(
        "Cost per solved task",
        chart(experiments, (e) => e.cost_per_solved_usd ?? 0, dollars),
      ),
    experiments.every((e) => e.pass_at_k) && [
      block([`pass@${k}`, note("at least one repeat passes")], byK(experiments, "pass_at_k", k)),
      block([`pass^${k}`, note("every repeat passes")], byK(experiments, "pass_all_k", k)),
    ],
  );
  const heading = el("div.heading", el("div", el("h1", report.dataset), el("p.muted", about)));
  const notes = unsupported.map((text) => el("p.notice", `Unlike in Harbor, ${text}.`));
  const verdicts = report.comparisons.map(verdict);
  const parts = [heading, ...notes, ...verdicts, charts, ...samples(report, query)];
  fill(slotOf(main), `${query}`, () => parts);
  onDrawn();
}
