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
    HAS_SIGN_IN ? el("p", link("a.button", "/inbox", "Open the inbox")) : commandLines(request),
  );
}
