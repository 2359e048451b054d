// The controls that approve, edit, deny or answer one request.

import { button, choice, field, form, input, textarea } from "./controls.js";
import { el, withEscapes } from "./dom.js";

/** @import { Decision, Question, Request } from "./types.js" */

/**
 * @typedef {object} Actions
 * @property {(fields: Decision, edited?: string) => void} send Sends a decision. `edited` is the JSON
 *   of its arguments, which goes as it was typed, so that no number is rounded.
 * @property {(message: string) => void} refuse Says why nothing was sent.
 */

/**
 * One question, or one field of a form.
 * @param {string} label
 * @param {string[]} options
 * @param {string} group A name that no other of the form's fields has.
 */
function answerField(label, options, group) {
  if (options.length === 0) {
    const text = textarea({ rows: "2", required: "" });
    return { element: field(label, text), read: () => text.value };
  }
  const radios = options.map(() => input({ type: "radio", name: group, required: "" }));
  const choices = radios.map((radio, at) => choice(options[at] ?? "", radio));
  return {
    element: el("fieldset", el("legend", label), choices),
    read: () => options[radios.findIndex((radio) => radio.checked)],
  };
}

/**
 * @param {Question} question
 * @param {Actions} actions
 * @param {HTMLElement} deny
 */
function answering({ options = [], fields = [] }, { send }, deny) {
  const whole = answerField("Your answer", options, "answer");
  const parts = fields.map(({ name, label, options = [] }, at) => ({
    name,
    ...answerField(label || name, options, `field ${at}`),
  }));
  const read = () =>
    parts.length > 0 ? Object.fromEntries(parts.map((it) => [it.name, it.read()])) : whole.read();
  return form(
    "form.stack",
    () => send({ decision: "answer", answer: read() }),
    parts.length > 0 ? parts.map((it) => it.element) : whole.element,
    el("div.buttons", button("button.button.primary", "Answer"), deny),
  );
}

/**
 * @param {Request} request
 * @param {Actions} actions
 * @param {(HTMLElement | false)[]} others
 */
function approving({ step, tool }, { send }, others) {
  const always = input({ type: "checkbox" });
  const approve = () => send({ decision: "allow", ...(always.checked && { always: true }) });
  return el(
    "div.stack",
    step > 0 && choice(`Also approve later calls of ${tool} in this run`, always),
    el("div.buttons", button("button.button.primary", "Approve", approve), others),
  );
}

/**
 * @param {Request} request
 * @param {Actions} actions
 * @param {HTMLElement} back
 */
function editing(request, { send, refuse }, back) {
  const json = withEscapes(JSON.stringify(request.arguments, null, 2));
  const rows = `${Math.min(json.split("\n").length + 2, 16)}`;
  const text = textarea({ rows, class: "mono", spellcheck: "false", autocapitalize: "off" });
  text.defaultValue = json;
  const submit = () => {
    try {
      // `null` would read as no edit, and so approve the model's own arguments.
      if (!text.value.trim().startsWith("{")) return refuse("The arguments must be a JSON object.");
      JSON.parse(text.value);
    } catch (error) {
      return refuse(`That is not JSON: ${/** @type {Error} */ (error).message}`);
    }
    send({ decision: "allow" }, text.value);
  };
  return form(
    "form.stack",
    submit,
    field("Arguments, as JSON", text),
    el("div.buttons", button("button.button.primary", "Approve with edits"), back),
  );
}

/**
 * @param {Request} request
 * @param {Actions} actions
 * @param {HTMLElement} back
 */
function denying({ step, tool }, { send }, back) {
  const reason = textarea({ rows: "2" });
  const always = input({ type: "checkbox" });
  return form(
    "form.stack",
    () => send({ decision: "deny", reason: reason.value, ...(always.checked && { always: true }) }),
    field("Reason (optional)", reason),
    step > 0 && choice(`Deny ${tool} for the rest of this run`, always),
    el("div.buttons", button("button.button.danger", "Deny"), back),
  );
}

/**
 * One panel shows at a time. The others are only hidden, and so keep what was typed in them.
 * @param {Request} request
 * @param {Actions} actions
 */
export function decisionControls(request, actions) {
  /** @type {Record<string, HTMLElement>} */
  const panels = {};
  const show = (/** @type {string} */ name) => {
    for (const [it, panel] of Object.entries(panels)) panel.hidden = it !== name;
  };
  const to = (/** @type {string} */ label, /** @type {string} */ name) =>
    button("button.button", label, () => {
      show(name);
      /** @type {HTMLElement | null | undefined} */ (
        panels[name]?.querySelector("textarea, input, button:not(.primary)")
      )?.focus();
    });
  // Step 0 is no call of a model's, but a flow's request or a delivery, and has nothing to edit.
  const canEdit = !request.question && request.step > 0;
  panels.first = request.question
    ? answering(request.question, actions, to("Deny…", "deny"))
    : approving(request, actions, [canEdit && to("Edit…", "edit"), to("Deny…", "deny")]);
  if (canEdit) panels.edit = editing(request, actions, to("Back", "first"));
  panels.deny = denying(request, actions, to("Back", "first"));
  show("first");
  return /** @type {HTMLFieldSetElement} */ (el("fieldset.decide", Object.values(panels)));
}
