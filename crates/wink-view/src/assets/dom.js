// Building elements. A string only ever becomes a text node, so nothing from a run can be markup.

import { shown } from "./format.js";
import { keepingPlace } from "./place.js";

/** @typedef {Node | string | null | undefined | false} Child */

/** Characters that would not show, or would reorder the text around them. */
const HIDDEN = /[\p{Cc}\p{Cf}\p{Z}\u2800\p{Default_Ignorable_Code_Point}]/u;
/** Those of them that do their usual job: they end a line, make a space, or hold an emoji together. */
const USUAL =
  /[\n\t ]|\r\n|\r$|(?<=[\p{ExtPict}\p{EMod}]\ufe0f?)\u200d(?=\p{ExtPict})|(?<=\p{ExtPict})\ufe0f/u;
const SPELT_OUT = new RegExp(`((?!${USUAL.source})${HIDDEN.source})`, "u");

/**
 * `text` with its hidden characters spelt out, and marked so that no plain text looks like them.
 * @param {string} text
 */
function visible(text) {
  return text
    .split(SPELT_OUT)
    .map((part, at) => (at % 2 ? el("mark", `\\u{${part.codePointAt(0)?.toString(16)}}`) : part));
}

/**
 * The same JSON, with escapes for its hidden characters. It is for a field, which can hold no mark.
 * @param {string} json
 */
export function withEscapes(json) {
  const escape = (/** @type {string} */ unit) =>
    `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json
    .split(SPELT_OUT)
    .map((part, at) => (at % 2 ? part.split("").map(escape).join("") : part))
    .join("");
}

/**
 * @param {string} spec A tag and its classes, such as `div.card.wide`.
 * @param {...(Child | Child[])} children
 * @returns {HTMLElement}
 */
export function el(spec, ...children) {
  const [tag = "div", ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  for (const child of children.flat()) {
    if (!child) continue;
    for (const part of typeof child === "string" ? visible(child) : [child]) element.append(part);
  }
  return element;
}

/** The one slot of a page that is drawn whole. @param {HTMLElement} main */
export function slotOf(main) {
  return main.firstElementChild ?? main.appendChild(el("div"));
}

/** @type {WeakMap<Element, string>} */
const filled = new WeakMap();

/**
 * Draws the content of `slot`, unless `source` is what it was drawn from. What the reader has
 * selected, opened or scrolled there so outlasts a change elsewhere on the page.
 * @param {Element | null | undefined} slot
 * @param {unknown} source
 * @param {() => Child | Child[]} draw
 */
export function fill(slot, source, draw) {
  const key = JSON.stringify(source);
  if (!slot || filled.get(slot) === key) return;
  filled.set(slot, key);
  keepingPlace(slot, () => slot.replaceChildren(el("div", draw())));
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Record<string, string>} attributes
 * @returns {T}
 */
export function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * @param {string} spec
 * @param {string} route
 * @param {...(Child | Child[])} children
 */
export function link(spec, route, ...children) {
  return having(el(spec, ...children), { href: `#${route}` });
}

/** @param {string} id */
export function runLink(id) {
  return link("a.mono", `/runs/${id}`, id);
}

/** @param {string} status */
export function pill(status) {
  return having(el("span.pill", status.replaceAll("_", " ")), { "data-status": status });
}

/**
 * A bar that spans from one share of its track to another.
 * @param {string} spec
 * @param {number} from
 * @param {number} to
 */
export function span(spec, from, to) {
  const bar = el(spec);
  bar.style.left = `${from * 100}%`;
  bar.style.width = `${(to - from) * 100}%`;
  return bar;
}

/**
 * @param {string[]} headings Those that start with `>` head a column of numbers.
 * @param {(Child | Child[])[][]} rows
 */
export function table(headings, rows) {
  const kinds = headings.map((heading) => (heading.startsWith(">") ? ".number" : ""));
  const head = headings.map((heading, at) => el(`th${kinds[at]}`, heading.replace(">", "")));
  const body = rows.map((row) =>
    el(
      "tr",
      row.map((cell, at) => el(`td${kinds[at]}`, cell)),
    ),
  );
  return el("div.card.scrolls", el("table", el("thead", el("tr", head)), el("tbody", body)));
}

/** @param {[string, string][]} figures */
export function tiles(figures) {
  return el(
    "dl.tiles",
    figures.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/**
 * @param {[string, string][]} choices Each with its route.
 * @param {string} chosen A route.
 */
export function tabs(choices, chosen) {
  const links = choices.map(([name, route]) =>
    having(link("a", route, name), {
      "aria-current": String(route === chosen),
      "data-key": `tab ${name.replace(/ [\d,]+$/, "")}`,
    }),
  );
  return el("nav.tabs", links);
}

/**
 * @param {number} offset
 * @param {number} size
 * @param {number} total
 * @param {(offset: number) => string} route
 */
export function pager(offset, size, total, route) {
  const last = Math.min(offset + size, total);
  /** At either end the button stays, so that it keeps the focus. */
  const button = (/** @type {string} */ name, /** @type {number} */ to, isAtEnd = false) =>
    having(link("a.button", route(isAtEnd ? offset : to), name), {
      "aria-disabled": String(isAtEnd),
      "data-key": name,
    });
  return (
    (total > size || offset > 0) &&
    el(
      "nav.pager",
      button("Previous", Math.max(0, offset - size), offset === 0),
      el("span.muted", `${Math.min(offset + 1, last)}–${last} of ${total.toLocaleString("en")}`),
      button("Next", last, last >= total),
    )
  );
}

/**
 * @param {Child | Child[]} title
 * @param {...(Child | Child[])} content
 */
export function block(title, ...content) {
  return el("section.card.block", el("h2", title), ...content);
}

/**
 * Named values. A string keeps its lines, and stands in quotes so that it looks like nothing else.
 * @param {[string, unknown][]} pairs
 */
export function entries(pairs) {
  const quote = () => el("span.muted", '"');
  return el(
    "dl.entries",
    pairs.flatMap(([name, value]) => [
      el("dt", name),
      el("dd", typeof value === "string" ? [quote(), value, quote()] : shown(value)),
    ]),
  );
}

/** @param {unknown} value The arguments of a call. */
export function callArguments(value) {
  if (value?.constructor !== Object) return el("pre", JSON.stringify(value, null, 2));
  const pairs = Object.entries(/** @type {object} */ (value));
  return pairs.length > 0 && entries(pairs);
}
