// Diffs, and a run's changes beside its deferred calls.

import { block, callArguments, el, pill } from "./dom.js";
import { count } from "./format.js";

/** @import { Changes, Deferred, File, HunkProof } from "./types.js" */

/** A file with more lines than this is drawn only when it is opened. */
const MAX_OPEN_LINES = 400;

/** @param {string} text Lines that each start with their sign. */
function lines(text) {
  const kinds = { "+": "div.added", "-": "div.removed", "@": "div.hunk" };
  const all = text.split("\n").filter((line) => line !== "");
  // Where only some lines end in CR, that may be the whole change.
  const areAlike = all.every((line) => line.endsWith("\r") || line.startsWith("\\"));
  return all.map((line) =>
    el(
      kinds[/** @type {"+"} */ (line.charAt(0))] ?? "div",
      line,
      !areAlike && line.endsWith("\r") && el("mark", "\\r"),
    ),
  );
}

/** @param {string} hunks Those of one text. */
export function textDiff(hunks) {
  return el("div.diff", lines(hunks));
}

/** @param {HunkProof} proof */
export function finding({ needed, is_test }) {
  if (needed === null) return pill("not_tried");
  if (is_test) return pill(needed ? "needed_test" : "test");
  return pill(needed ? "needed" : "not_covered");
}

/** @param {File} file */
function fileDiff({ path, change, is_link, hunks, omitted_bytes: omitted }) {
  const length = hunks.reduce((sum, hunk) => sum + hunk.lines.split("\n").length - 1, 0);
  const isLong = length > MAX_OPEN_LINES;
  const about = [is_link && "link", change, isLong && `${count(length)}${omitted ? "+" : ""} lines`];
  const head = el("summary.file", path, el("span.aside", about.filter(Boolean).join(" · ")));
  const details = el("details", head);
  const draw = () => {
    const drawn = hunks.flatMap((hunk) => [
      el("div.hunk", hunk.header, hunk.proof && finding(hunk.proof)),
      ...lines(hunk.lines),
    ]);
    const cut = `… and ${count(omitted)} more bytes, which wink diff shows`;
    details.append(el("section", drawn, omitted > 0 && el("div.hunk", cut)));
  };
  if (isLong) details.addEventListener("toggle", draw, { once: true });
  else draw();
  details.toggleAttribute("open", !isLong);
  return details;
}

/** @param {File[]} files */
export function diff(files) {
  return el("div.diff", files.map(fileDiff));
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
