// The banner of a call that waits for a person.

import { callArguments, el, runLink } from "./dom.js";

/** @param {import("./types.js").Request} request */
export function banner({ tool, question, run, commands, ...call }) {
  const choices = question?.options ?? question?.fields?.map(({ name }) => name);
  return el(
    "div.notice.request",
    el(
      "p",
      el("strong", question ? "Waiting for an answer: " : "Waiting for approval: "),
      question?.text ?? tool,
      choices && ` (${choices.join(", ")})`,
      run && [" · in ", runLink(run)],
    ),
    callArguments(call.arguments),
    el(
      "div.commands",
      commands.map((command) => el("code.mono", command)),
    ),
  );
}
