// Who decided what for a run.

import { block, callArguments, el, pill } from "./dom.js";
import { moment, shown } from "./format.js";

/** @import { Decided } from "./types.js" */

/** @type {Record<string, string>} */
const SAID = {
  approved_with_edits: "Edited to",
  denied: "Reason",
  denied_always: "Reason",
  answered: "Answer",
};

/** @param {Decided} decided */
export function decisionBlock({ tool, question, status, said, by, at, ...call }) {
  const words = status === "approved_with_edits" ? callArguments(said) : el("pre", shown(said));
  return block(
    [
      el("span.mono", tool),
      pill(status),
      el("span.aside.wraps", by && ["by ", el("strong", by), " · "], moment(at)),
    ],
    question ? el("pre.prose", question.text) : callArguments(call.arguments),
    said !== null && said !== "" && el("div.result", el("p.muted.small", SAID[status]), words),
  );
}
