// The list of optimizations, and one's candidates: their lineage, scores and diffs.

import { textDiff } from "./changes.js";
import { block, el, fill, having, link, pill, runLink, slotOf, table, tiles } from "./dom.js";
import { chance, count, dollars, moment, percent } from "./format.js";
import { follow, load, route } from "./page.js";

/** @import { Batch, Diffs, Optimization, Page } from "./types.js" */

const MAX_INDENT = 8;

/** @param {Optimization} optimization */
function heldOut({ ending, held_out: { before, after, p_value: p, improved, regressed } }) {
  if (before === null || after === null || p === null) {
    return { status: ending ? "not_tested" : "unfinished", rates: "–", detail: "" };
  }
  const hasImproved = improved.length > regressed.length;
  return {
    status: hasImproved ? (p < 0.05 ? "better" : "could_be_chance") : "no_better",
    rates: `${percent(before)} → ${percent(after)}`,
    detail: `${improved.length} improved · ${regressed.length} regressed · ${chance(p)}`,
  };
}

/** @param {Page} page */
export async function showOptimizations(page) {
  const slot = slotOf(page.main);
  await follow("/optimizations", page, (/** @type {Optimization[]} */ all) => {
    const rows = all.map((it) => [
      [link("a", `/optimizations/${it.id}`, it.dataset), el("div.muted.small", it.scorer)],
      it.agent,
      pill(heldOut(it).status),
      heldOut(it).rates,
      `${count(it.runs)} of ${count(it.max_runs)}`,
      el("span.muted", moment(it.updated_at)),
    ]);
    const headings = ["Dataset", "Agent", "Result", ">Held out", ">Runs", ">Updated"];
    const none = el("p.empty", "No optimizations yet. Run one with wink optimize AGENT DATASET.");
    fill(slot, all, () => [
      el("div.heading", el("h1", "Optimizations")),
      rows.length > 0 ? table(headings, rows) : none,
    ]);
  });
}

/** @param {Batch | null} batch */
function passes(batch) {
  if (!batch) return "–";
  const before = batch.parent_passed === null ? "" : `${batch.parent_passed} → `;
  return `${before}${batch.passed} of ${batch.runs.length}`;
}

/**
 * Each candidate under its parent.
 * @param {Optimization} optimization
 * @param {number} chosen
 * @param {URLSearchParams} query
 */
function lineage({ id, candidates, section_names: names, winner }, chosen, query) {
  const children = candidates.map(() => /** @type {number[]} */ ([]));
  candidates.forEach(({ parent }, at) => parent !== null && children[parent]?.unshift(at));
  const rows = [];
  const pending = [{ at: 0, depth: 0 }];
  for (let next; (next = pending.pop()); ) {
    const { at, depth } = next;
    const candidate = candidates[at];
    if (!candidate) continue;
    const to = route(`/optimizations/${id}`, query, { candidate: at });
    const name = having(link("a.mono", to, `#${at}`), { "aria-current": String(at === chosen) });
    const place = el("span", depth > 0 && el("span.muted", "└ "), name);
    place.style.paddingLeft = `${Math.min(depth, MAX_INDENT) * 0.7}em`;
    rows.push([
      place,
      candidate.section === null ? "" : names[candidate.section],
      pill(at === winner && at > 0 ? "winner" : candidate.verdict),
      passes(candidate.training),
      passes(candidate.validation),
      candidate.validation?.mean_score.toFixed(2) ?? "–",
    ]);
    const later = (children[at] ?? []).filter((child) => child > at);
    pending.push(...later.map((child) => ({ at: child, depth: depth + 1 })));
  }
  const headings = ["Candidate", "Section", "Verdict", ">Training", ">Validation", ">Score"];
  return el("div.lineage", table(headings, rows));
}

/**
 * @param {Optimization} optimization
 * @param {number} at
 * @param {Diffs} diffs
 */
function details({ candidates, sections, section_names: names }, at, diffs) {
  const candidate = candidates[at];
  if (!candidate) return null;
  const { parent, fault, reflection, training, validation } = candidate;
  const changes = (/** @type {string} */ title, /** @type {Diffs["parent"]} */ all) =>
    all.map(({ section, diff }) => block([title, el("span.aside", section)], textDiff(diff)));
  const runs = (/** @type {string} */ title, /** @type {string[]} */ ids = []) =>
    ids.length > 0 && block(title, el("div.runs", ids.map(runLink)));
  const originals = sections.map(({ original }, section) =>
    block(["The original", el("span.aside", names[section])], el("pre", original)),
  );
  return el(
    "div",
    fault && el("p.notice", `#${at} was not run: ${fault}.`),
    parent === null ? originals : changes(`#${at} against #${parent}`, diffs.parent),
    Boolean(parent) && !fault && changes(`#${at} against the original`, diffs.original),
    runs("Proposed in", reflection ? [reflection] : []),
    runs("Training runs", training?.runs),
    runs("Validation runs", validation?.runs),
  );
}

/** @param {Page} page */
export async function showOptimization(page) {
  const { main, id, query, signal } = page;
  await follow(`/optimizations/${id}`, page, async (/** @type {Optimization} */ it) => {
    const chosen = Number(query.get("candidate") ?? it.winner);
    const path = `/optimizations/${id}/candidates/${chosen}`;
    const diffs = /** @type {Diffs} */ (await load(path, signal));
    const { status, rates, detail } = heldOut(it);
    const models = `run on ${it.model} · ${it.reflect_model} reflected`;
    const about = `${it.agent} · scored by ${it.scorer} · ${models} · seed ${it.seed}`;
    fill(slotOf(main), [it, chosen], () => [
      el("div.heading", el("div", el("h1", it.dataset), el("p.muted", about))),
      el(
        "p.card.verdict",
        pill(status),
        el("span", `On ${it.held_out.ids.length} held-out samples: `, el("strong", rates)),
        el("span.aside", detail),
      ),
      tiles([
        ["Runs", `${count(it.runs)} of ${count(it.max_runs)}`],
        ["Proposals", count(it.candidates.length - 1)],
        ["Cost", dollars(it.cost_usd)],
        ["Ended by", it.ending?.replace("_", " ") ?? "–"],
      ]),
      el("div.columns.even", lineage(it, chosen, query), details(it, chosen, diffs)),
    ]);
  });
}
