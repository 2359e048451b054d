// What became of a run's result.

import { el, having } from "./dom.js";

/** @param {import("./types.js").Delivery} delivery */
export function deliveryNotice({ kind, url, number, reason, is_earlier }) {
  const what = `${kind}`.replaceAll("_", " ") + (number ? ` #${number}` : "");
  // An imported run may hold any URL, and another scheme could run a script.
  const isWeb = typeof url === "string" && /^https?:\/\//i.test(url);
  const where = isWeb ? having(el("a", url), { href: url, rel: "noreferrer" }) : url && `${url}`;
  return el(
    `p.notice.delivery${url ? ".good" : ""}`,
    el("strong", is_earlier ? "Delivery of an earlier turn: " : "Delivery: "),
    what,
    where && [" · ", where],
    reason && ` · ${reason}`,
  );
}
