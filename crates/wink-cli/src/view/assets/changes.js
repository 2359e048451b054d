// Diffs, and a run's changes beside its deferred calls.

import { block, callArguments, el, pill } from "./dom.js";
import { count } from "./format.js";

/** @import { Changes, Deferred, File, HunkProof } from "./types.js" */

/** @param {string} text Lines that each start with their sign. */
function lines(text) {
  const kinds = { "+": "div.added", "-": "div.removed", "@": "div.hunk" };
  return text
    .split("\n")
    .filter((line) => line !== "")
    .map((line) => el(kinds[/** @type {"+"} */ (line.charAt(0))] ?? "div", line));
}

/** @param {string} unified The diff of one text. */
export function textDiff(unified) {
  return el("div.diff", lines(unified.slice(unified.indexOf("\n@@") + 1)));
}

/** @param {HunkProof} proof */
export function finding({ needed, is_test }) {
  if (needed === null) return pill("not_tried");
  if (is_test) return pill(needed ? "needed_test" : "test");
  return pill(needed ? "needed" : "not_covered");
}

/** @param {File[]} files */
export function diff(files) {
  const drawn = files.flatMap(({ path, change, hunks, omitted_bytes: omitted }) => [
    el("div.file", path, el("span.aside", change)),
    ...hunks.flatMap((hunk) => [
      el("div.hunk", hunk.header, hunk.proof && finding(hunk.proof)),
      ...lines(hunk.lines),
    ]),
    omitted > 0 && el("div.hunk", `… and ${count(omitted)} more bytes, which wink diff shows`),
  ]);
  return el("div.diff", drawn);
}

/** @param {Deferred} deferred */
function deferredBlock({ number, tool, status, result, ...call }) {
  return block(
    [el("span.mono", `${number}. ${tool}`), pill(status), el("span.aside", "deferred call")],
    callArguments(call.arguments),
    result && el("pre.result", result),
  );
}

/** @param {Changes} changes */
export function changesTab({ files, inherited, deferred, withheld }) {
  const patch = el(
    "div",
    files.length > 0 ? el("div.card.block", diff(files)) : el("p.empty", "It changed no file."),
    inherited.length > 0 && block("Staged before it began", diff(inherited)),
  );
  if (deferred.length === 0) return patch;
  const why = withheld && el("p.notice", `These calls are not performed, as ${withheld}.`);
  return el("div.columns", patch, el("div", why, deferred.map(deferredBlock)));
}
