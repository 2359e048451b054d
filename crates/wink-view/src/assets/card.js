// One request in the inbox: exactly what is asked, and the means to decide it.

import { button } from "./controls.js";
import { decisionControls } from "./decide.js";
import { callArguments, el, having, runLink } from "./dom.js";
import { moment } from "./format.js";
import { Refusal, request as post, trouble } from "./http.js";
import { showResult } from "./result.js";
import { HAS_SIGN_IN, canDecide } from "./session.js";
import { DELIVER, commandLines, rewriting } from "./waiting.js";

/** @import { Card, Request, WaitingRun } from "./types.js" */

const STALE = "It was decided otherwise, or the run has moved on.";
/** @type {Record<string, string>} */
const DONE = { allow: "Approved", deny: "Denied", answer: "Answered" };

/** @param {Request} request */
function title({ tool, question }) {
  if (question) return "Answer a question";
  return tool === DELIVER ? "Deliver this result?" : ["Approve ", el("span.mono", tool), "?"];
}

/**
 * Without controls, the choices are listed. Arguments that only repeat a question are folded.
 * @param {Request} request
 */
function asked({ tool, question, ...call }) {
  const given = callArguments(call.arguments);
  if (!question) return [given || el("p.muted", "It has no arguments."), rewriting(call)];
  const fields = (question.fields ?? []).map(({ name, label, options }) =>
    [`${name}: ${label}`, options && ` (${options.join(", ")})`].join(""),
  );
  const choices = [...(question.options ?? []), ...fields].map((it) => el("li", it));
  return [
    el("pre.prose.question", question.text),
    !canDecide() && choices.length > 0 && el("ol", choices),
    given && el("details", el("summary", "The call of ", el("span.mono", tool)), given),
  ];
}

/**
 * @param {WaitingRun} run
 * @param {Request} request
 * @param {AbortSignal} signal
 * @param {(message: string) => void} onClosed Hears that the card is to go, and what to say of it.
 * @returns {Card}
 */
export function requestCard(run, request, signal, onClosed) {
  const fault = having(el("div"), { role: "alert" });
  const result = request.tool === DELIVER && el("div");
  let state = /** @type {"open" | "sending" | "stale"} */ ("open");
  let isTouched = false;
  let isListed = true;

  const say = (/** @type {string} */ message) => fault.replaceChildren(el("p.notice.bad", message));
  /** What was typed stays on the page, where it can be copied, until the card is dismissed. */
  const goStale = (/** @type {string} */ message) => {
    state = "stale";
    element.classList.add("stale");
    say(message);
    fault.append(button("button.button", "Dismiss", () => onClosed("")));
  };

  /** @type {import("./decide.js").Actions["send"]} */
  const send = async (fields, edited) => {
    if (state !== "open" || !controls) return;
    const json = JSON.stringify({ id: request.id, ...fields });
    const body = edited ? `${json.slice(0, -1)},"arguments":${edited}}` : json;
    state = "sending";
    controls.disabled = true;
    fault.replaceChildren();
    try {
      await post(`v1/runs/${run.id}/decisions`, { body });
      const what = request.tool === DELIVER ? "the delivery" : request.tool;
      onClosed(`${DONE[fields.decision]}: ${what} of ${run.id}.`);
    } catch (error) {
      state = "open";
      controls.disabled = false;
      if (error instanceof Refusal && error.status === 409)
        goStale(`Your decision was not recorded. ${STALE}\n${error.message}`);
      else if (!isListed) goStale(`${trouble(error)}\nThis request no longer waits.`);
      else say(trouble(error));
    }
  };

  const controls = canDecide() && decisionControls(request, { send, refuse: say });
  const element = el(
    "article.card.stack.request-card",
    el(
      "header",
      el("h2", title(request)),
      el(
        "p.muted.small",
        runLink(run.id),
        request.run && [" · in ", runLink(request.run)],
        ` · ${run.agent} · ${moment(run.updated_at)}`,
      ),
    ),
    asked(request),
    result,
    controls,
    !HAS_SIGN_IN && commandLines(request),
    fault,
  );
  element.addEventListener("input", () => (isTouched = true));
  if (result) {
    // Nobody approves a result that has not been shown. It can be denied unseen.
    const approve = element.querySelector(".primary");
    approve?.toggleAttribute("disabled", true);
    showResult(result, run.id, signal).then((isShown) => {
      approve?.toggleAttribute("disabled", !isShown);
    });
  }
  return {
    element,
    unlist() {
      isListed = false;
      if (state !== "open") return;
      if (isTouched) goStale(`This request no longer waits. ${STALE}`);
      else onClosed("");
    },
  };
}
