// What a run's contract has said, and the proof of its changes.

import { finding } from "./changes.js";
import { block, el, having, link, pill, table } from "./dom.js";
import { count, duration } from "./format.js";

/** @import { Check, Checks, Proof, Verification } from "./types.js" */

/** @param {Check} check */
function checkRow({ name, status, required, command, evidence }) {
  const [found, ...output] = evidence.split("\n");
  const row = el(
    "details.check",
    el(
      "summary",
      pill(status),
      el("strong", name, !required && " (optional)"),
      el("span.muted", found),
    ),
    command && el("pre.muted", `$ ${command}`),
    output.length > 0 && el("pre.result", output.join("\n")),
  );
  return status === "pass" ? row : having(row, { open: "" });
}

/**
 * @param {Verification} verification
 * @param {string} [route] That of its step.
 */
export function verificationBlock({ step, is_baseline, result, line, before, checks }, route) {
  const when = route && step > 0 && link("a", route, `after step ${step}`);
  return block(
    [
      is_baseline ? "Baseline" : "Checks",
      pill(result),
      el("span.aside", is_baseline ? "on the untouched files" : when),
    ],
    el("p.muted.small", line, before && `; ${before}`),
    checks.map(checkRow),
  );
}

/** @param {Proof} proof */
export function proofBlocks(proof) {
  /** @type {[string, string | null][]} */
  const results = [
    ["On the untouched files", proof.untouched],
    ["With only the new or changed tests", proof.tests_only],
    ["With the whole change", proof.after],
  ];
  const hunks = proof.hunks.map((hunk) => [
    el("div.mono.wraps", hunk.path),
    el("span.mono.muted", hunk.header),
    finding(hunk),
  ]);
  return [
    block(
      [
        "Proof",
        pill(proof.is_proven ? "proven" : "not_proven"),
        el("span.aside", `${count(proof.runs)} runs of the checks · ${duration(proof.elapsed_ms)}`),
      ],
      el("p", proof.verdict.replace(/^[^:]*: (.)/, (_, first) => first.toUpperCase()), "."),
      results.map(([on, result]) => result && el("p.variant", on, pill(result))),
      proof.flaky.length > 0 &&
        el("p.note", `Flaky, so nothing is claimed from them: ${proof.flaky.join(", ")}`),
    ),
    hunks.length > 0 && el("div.hunks", table(["File", "Hunk", "Finding"], hunks)),
    proof.after !== "pass" && block("With the whole change", proof.checks_after.map(checkRow)),
    proof.checks_before.length > 0 && block("Without the fix", proof.checks_before.map(checkRow)),
  ];
}

/**
 * @param {Checks} checks
 * @param {(step: number) => string} to
 */
export function checksTab({ verifications, proof, prove }, to) {
  const none = () =>
    prove &&
    block("Proof", el("p", "These changes have none. Make it with ", el("code.mono", prove), "."));
  return el(
    "div.columns.even",
    el(
      "div",
      [...verifications].reverse().map((it) => verificationBlock(it, to(it.step))),
    ),
    el("div", proof ? proofBlocks(proof) : none()),
  );
}
