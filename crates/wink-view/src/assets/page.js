// Fetching what a page shows, and keeping it up to date until the page is left.

import { parse } from "./format.js";
import { request, trouble } from "./http.js";

/** @import { Page } from "./types.js" */

const POLL_MS = 1000;

/** What was last followed. Another view of the same thing starts from it, and need not wait. */
let latest = { path: "", text: "" };
addEventListener("signedout", () => (latest = { path: "", text: "" }));

/**
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<unknown>}
 */
export async function load(path, signal) {
  return parse(await request(`api${path}`, { signal }));
}

/** @param {number} ms */
export function pause(ms = POLL_MS) {
  return new Promise((resume) => setTimeout(resume, ms));
}

/**
 * Calls `draw` with what is at `path`, and again whenever that changes.
 * @template T
 * @param {string} path
 * @param {Page} page
 * @param {(data: T) => void | Promise<void>} draw
 */
export async function follow(path, { signal, onDrawn }, draw) {
  const status = /** @type {HTMLElement} */ (document.getElementById("trouble"));
  let drawn = "";
  while (!signal.aborted) {
    const started = performance.now();
    try {
      const isAtHand = latest.path === path && (!drawn || document.hidden);
      const text = isAtHand ? latest.text : await request(`api${path}`, { signal });
      latest = { path, text };
      if (text !== drawn) await draw(parse(text));
      drawn = text;
      status.textContent = "";
      if (!signal.aborted) onDrawn();
    } catch (error) {
      if (signal.aborted) throw error;
      latest = { path: "", text: "" };
      if (!drawn) throw error;
      status.textContent = trouble(error);
    }
    // A large store is asked less often, so that it is never kept busy.
    await pause(Math.max(POLL_MS, 4 * (performance.now() - started)));
  }
}

/**
 * `path` with `query`, in which `changes` are made. An empty value is left out.
 * @param {string} path
 * @param {URLSearchParams} query
 * @param {Record<string, string | number>} changes
 */
export function route(path, query, changes) {
  const entries = Object.entries({ ...Object.fromEntries(query), ...changes });
  const kept = entries
    .filter(([, value]) => value !== "")
    .map(([name, value]) => [name, `${value}`]);
  return kept.length > 0 ? `${path}?${new URLSearchParams(kept)}` : path;
}
