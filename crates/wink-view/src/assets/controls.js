// Buttons, fields and forms.

import { el, having } from "./dom.js";

/**
 * A button that calls `act`, or without that submits its form.
 * @param {string} spec
 * @param {string} name
 * @param {() => void} [act]
 */
export function button(spec, name, act) {
  const element = having(el(spec, name), { type: act ? "button" : "submit" });
  if (act) element.addEventListener("click", act);
  return element;
}

/** @param {Record<string, string>} attributes */
export function input(attributes) {
  return having(document.createElement("input"), attributes);
}

/** @param {Record<string, string>} attributes */
export function textarea(attributes) {
  return having(document.createElement("textarea"), attributes);
}

/**
 * @param {string} name
 * @param {HTMLElement} control
 */
export function field(name, control) {
  return el("label.field", el("span", name), control);
}

/**
 * A checkbox or a radio button, whose whole line can be pressed.
 * @param {string} name
 * @param {HTMLElement} control
 */
export function choice(name, control) {
  return el("label.choice", control, el("span", name));
}

/**
 * A form that calls `submit`, and that the browser itself never sends.
 * @param {string} spec
 * @param {() => void} submit
 * @param {...(import("./dom.js").Child | import("./dom.js").Child[])} children
 */
export function form(spec, submit, ...children) {
  const element = el(spec, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}
