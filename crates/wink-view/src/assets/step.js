// One step: its messages and calls, and the state and files that it left.

import { diff, textDiff } from "./changes.js";
import { verificationBlock } from "./checks.js";
import { block, callArguments, el, having, pill, tabs } from "./dom.js";
import { count, duration, parse, shown, tokens } from "./format.js";

/** @import { Call, Content, Ending, Step } from "./types.js" */

/** What each status of a call means, unless it is plain. @type {Record<string, string>} */
const MEANINGS = {
  command_failed: "Its command exited with an error. What it changed was kept.",
  rolled_back: "It failed or broke a rule, so its changes to state and files were dropped.",
  refused: "It did not run: its name, its arguments or a policy stood in the way.",
  denied: "It did not run: a person denied it.",
  waiting: "It waits for a person.",
  approved: "A person has approved it. It runs when the run goes on.",
  approved_with_edits: "A person has approved it with these arguments. It runs when the run goes on.",
  answered: "A person has answered. It runs when the run goes on.",
  in_doubt: "It began before a crash, and may have had its effect.",
  skipped: "A message came before it could run.",
};
/** Those that cannot hold a script. */
const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** @param {Content} parts */
function content(parts) {
  return parts.map(({ text, image, document: pdf }) => {
    if (pdf) return el("p.muted", `A PDF: ${pdf.name}`);
    if (!image) return el("pre", text);
    if (!IMAGES.includes(image.media_type)) return el("p.muted", image.media_type);
    return having(el("img"), {
      src: `data:${image.media_type};base64,${image.base64}`,
      alt: "An image",
    });
  });
}

/** @param {string} text */
function writtenArguments(text) {
  try {
    return callArguments(parse(text));
  } catch {
    // A model may write anything, and it is shown as written.
    return el("pre", text);
  }
}

/** @param {Call} call */
function callBlock({ name, status, result, notes, elapsed_ms, files = [], said, ...call }) {
  const meaning = MEANINGS[status];
  return block(
    [
      el("span.mono", name),
      pill(status),
      elapsed_ms !== undefined && el("span.aside", duration(elapsed_ms)),
    ],
    writtenArguments(call.arguments),
    call.replaced && el("p.muted.small.wraps", `In place of the model's: ${call.replaced}`),
    said !== undefined && said !== "" && el("pre.result", shown(said)),
    result && el("div.result", content(result)),
    meaning && el("p.muted.small", meaning),
    (notes ?? []).map((note) => el("pre.note", note)),
    files.length > 0 && diff(files),
  );
}

/** @param {Step} step */
function exchange({ messages, unanswered, reply, calls, state, verifications }) {
  const usage = reply?.usage;
  const used = usage
    ? `${count(tokens(usage) - usage.output_tokens)} in · ${count(usage.output_tokens)} out · `
    : "";
  return [
    ...messages.map((message) => block("Message", el("div.prose", content(message)))),
    reply &&
      block(
        [
          "Model",
          reply.stop !== "finished" && pill(shown(reply.stop)),
          el("span.aside", `${reply.model} · ${used}${duration(reply.elapsed_ms)}`),
        ],
        reply.text && el("pre.prose", reply.text),
      ),
    ...calls.map(callBlock),
    ...state.map(
      (slice) =>
        slice.diff && block(["State", el("span.mono.muted", slice.name)], textDiff(slice.diff)),
    ),
    ...verifications.map((verification) => verificationBlock(verification)),
    ...unanswered.map((message) => block("Next message", el("div.prose", content(message)))),
  ];
}

/**
 * @param {Step} step
 * @param {string} show Which of its views.
 * @param {(show: string) => string} to
 * @param {Ending | null} ending How the run broke off, if it did so after this step.
 */
export function stepPane(step, show, to, ending) {
  const views = tabs(
    [
      [`Step ${step.step}`, to("")],
      ["Files so far", to("files")],
      ["State so far", to("state")],
    ],
    to(show),
  );
  if (show === "files") {
    return el(
      "div.pane",
      views,
      step.files.length > 0
        ? el("div.card", diff(step.files))
        : el("p.empty", "No file has changed."),
    );
  }
  if (show === "state") {
    const slices = step.state.map(({ name, value }) =>
      block(el("span.mono", name), el("pre.whole", value)),
    );
    return el("div.pane", views, slices.length > 0 ? slices : el("p.empty", "There is no state."));
  }
  const end =
    ending && block([`The run ${ending.status} here`, pill(ending.status)], el("pre", ending.why));
  return el("div.pane", views, exchange(step), end);
}
