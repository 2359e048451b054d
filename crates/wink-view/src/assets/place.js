// Keeping the reader's scroll position and focus: through a redraw, and on coming back to a page.

/** @typedef {{ y: number, focus: string | null }} Place */

const SCROLLERS = ".scrolls, pre, dd";

/** Until a page is drawn, its height says nothing of where the reader is. */
let isSettled = false;

/**
 * What names a link from one drawing to the next.
 * @param {Element | null} element
 */
function keyOf(element) {
  return element?.getAttribute("data-key") ?? element?.getAttribute("href") ?? null;
}

/**
 * @param {ParentNode} within
 * @param {string | null} key
 */
function focus(within, key) {
  if (key === null) return;
  [...within.querySelectorAll("a")].find((it) => keyOf(it) === key)?.focus({ preventScroll: true });
}

/**
 * @param {Element} slot
 * @param {() => void} redraw It replaces what is in `slot`.
 */
export function keepingPlace(slot, redraw) {
  const key = slot.contains(document.activeElement) ? keyOf(document.activeElement) : null;
  const before = [...slot.querySelectorAll(SCROLLERS)];
  const scrolled = before.map((it) => ({ left: it.scrollLeft, top: it.scrollTop }));
  redraw();
  focus(slot, key);
  const after = slot.querySelectorAll(SCROLLERS);
  scrolled.forEach((offsets, at) => {
    const [was, now] = [before[at], after[at]];
    const isSame = was?.matches(".scrolls") || was?.textContent === now?.textContent;
    if ((offsets.left || offsets.top) && isSame) now?.scrollTo(offsets);
  });
}

/** Call this as a page is entered, and what it gives once that has been drawn. */
export function arrive() {
  const place = /** @type {Place | null} */ (history.state);
  isSettled = false;
  return () => {
    if (isSettled) return;
    isSettled = true;
    if (!place) return;
    scrollTo(0, place.y);
    focus(document, place.focus);
  };
}

function remember() {
  if (isSettled) history.replaceState({ y: scrollY, focus: keyOf(document.activeElement) }, "");
}

history.scrollRestoration = "manual";
for (const event of ["scrollend", "focusin", "click"]) addEventListener(event, remember, true);
