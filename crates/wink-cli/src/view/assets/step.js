// One step: its messages and calls, and the state and files that it left.

import { el, having, pill, tabs } from "./dom.js";
import { count, duration, parse, shown, tokens } from "./format.js";

/** @import { Call, Content, Step } from "./types.js" */
/** @import { Child } from "./dom.js" */

/** What each status of a call means, unless it is plain. @type {Record<string, string>} */
const MEANINGS = {
  rolled_back: "It failed or broke a rule, so its changes to state and files were dropped.",
  refused: "It did not run: its name, its arguments or a policy stood in the way.",
  denied: "It did not run: a person denied it.",
  waiting: "It waits for a person.",
  in_doubt: "It began before a crash, and may have had its effect.",
  skipped: "A message came before it could run.",
};
/** Those that cannot hold a script. */
const IMAGES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/**
 * @param {Child | Child[]} title
 * @param {...(Child | Child[])} content
 */
export function block(title, ...content) {
  return el("section.card.block", el("h2", title), ...content);
}

/** @param {[string, unknown][]} pairs */
export function entries(pairs) {
  return el(
    "dl.entries",
    pairs.flatMap(([name, value]) => [el("dt", name), el("dd", shown(value))]),
  );
}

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

/** @param {string} patch */
function diff(patch) {
  let isHeader = true;
  const lines = patch
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => {
      if (line.startsWith("diff --git ")) {
        isHeader = true;
        return el("div.file", line.slice(11).replace(/^a\/(.*) b\/\1$/, "$1"));
      }
      if (line.startsWith("@@")) isHeader = false;
      if (isHeader) return /^(new|old|deleted|GIT) /.test(line) && el("div.hunk", line);
      return el(
        { "+": "div.added", "-": "div.removed", "@": "div.hunk" }[line.charAt(0)] ?? "div",
        line || " ",
      );
    });
  return el("div.diff", lines);
}

/** @param {string} text */
function callArguments(text) {
  try {
    const parsed = Object.entries(parse(text));
    if (text.trimStart().startsWith("{")) return parsed.length > 0 && entries(parsed);
  } catch {
    // A model may write anything, and it is shown as written.
  }
  return el("pre", text);
}

/** @param {Call} call */
function callBlock({ name, status, result, notes, elapsed_ms, patch, ...call }) {
  const meaning = MEANINGS[status];
  return block(
    [
      el("span.mono", name),
      pill(status),
      elapsed_ms !== undefined && el("span.aside", duration(elapsed_ms)),
    ],
    callArguments(call.arguments),
    result && el("div.result", content(result)),
    meaning && el("p.muted.small", meaning),
    (notes ?? []).map((note) => el("pre.note", note)),
    patch && diff(patch),
  );
}

/** @param {Step} step */
function exchange({ messages, unanswered, reply, calls, state }) {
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
        slice.diff && block(["State", el("span.mono.muted", slice.name)], diff(slice.diff)),
    ),
    ...unanswered.map((message) => block("Next message", el("div.prose", content(message)))),
  ];
}

/**
 * @param {Step} step
 * @param {string} show Which of its views.
 * @param {(show: string) => string} to
 */
export function stepPane(step, show, to) {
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
      step.patch ? el("div.card", diff(step.patch)) : el("p.empty", "No file has changed."),
    );
  }
  if (show === "state") {
    const slices = step.state.map(({ name, value }) =>
      block(el("span.mono", name), el("pre.whole", value)),
    );
    return el("div.pane", views, slices.length > 0 ? slices : el("p.empty", "There is no state."));
  }
  return el("div.pane", views, exchange(step));
}
