// The banner of a call that waits for a person.

import { callArguments, el, link, runLink } from "./dom.js";
import { HAS_SIGN_IN } from "./session.js";

/** @import { Request } from "./types.js" */

/** The name of the approval that a completed run needs before its result is delivered. */
export const DELIVER = "wink.deliver";

/** @param {Request} request */
export function commandLines({ commands }) {
  return el(
    "div.commands",
    commands.map((command) => el("code.mono", command)),
  );
}

/**
 * Says that the arguments shown are a policy's, with the model's own folded below.
 * @param {Pick<Request, "rewritten_from">} request
 */
export function rewriting({ rewritten_from: written }) {
  const summary = el("summary", "A policy has rewritten these arguments. The model wrote:");
  return Boolean(written) && el("details", summary, callArguments(written) || el("p", "None."));
}

/** @param {Request} request */
export function banner(request) {
  const { tool, question, run } = request;
  const choices = question?.options ?? question?.fields?.map(({ name }) => name);
  return el(
    "div.notice.request",
    el(
      "p",
      el("strong", question ? "Waiting for an answer: " : "Waiting for approval: "),
      question?.text ?? (tool === DELIVER ? "its delivery" : tool),
      choices && ` (${choices.join(", ")})`,
      run && [" · in ", runLink(run)],
    ),
    callArguments(request.arguments),
    rewriting(request),
    HAS_SIGN_IN ? el("p", link("a.button", "/inbox", "Open the inbox")) : commandLines(request),
  );
}
