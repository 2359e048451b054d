// What a run would deliver: its output, its diff, its latest checks and its proof.

import { changesTab } from "./changes.js";
import { proofBlocks, verificationBlock } from "./checks.js";
import { block, el } from "./dom.js";
import { shown } from "./format.js";
import { trouble } from "./http.js";
import { load, pause } from "./page.js";

/** @import { Result } from "./types.js" */

/** Results are fetched one at a time, so that a full inbox is no burst of requests. */
let queue = /** @type {Promise<unknown>} */ (Promise.resolve());

/** @param {Result} result */
function resultBlocks({ output, changes, checks }) {
  const hasFiles = changes.files.length + changes.inherited.length > 0;
  const latest = checks.verifications.filter((it) => !it.is_baseline).at(-1);
  return el(
    "div",
    output !== null && block("Output", el("pre.prose", shown(output))),
    (hasFiles || changes.deferred.length > 0) && changesTab(changes),
    latest && verificationBlock(latest),
    !latest && hasFiles && el("p.notice", "No checks have run on these changes."),
    checks.proof && proofBlocks(checks.proof),
    latest && hasFiles && !checks.proof && el("p.notice", "These changes have no proof."),
  );
}

/**
 * Draws the result of the run `id` in `slot`, trying until it can. Gives whether it did.
 * @param {HTMLElement} slot
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function showResult(slot, id, signal) {
  slot.replaceChildren(el("p.muted", "Loading the result…"));
  do {
    const loading = queue.then(() => load(`/runs/${id}/result`, signal));
    queue = loading.catch(() => null);
    try {
      slot.replaceChildren(resultBlocks(/** @type {Result} */ (await loading)));
      return true;
    } catch (error) {
      slot.replaceChildren(el("p.notice.bad", trouble(error)));
      await pause(3000);
    }
  } while (slot.isConnected && !signal.aborted);
  return false;
}
