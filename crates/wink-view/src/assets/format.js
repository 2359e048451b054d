// Numbers and values as people read them.

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.floor(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** @param {number | null} number */
export function count(number) {
  return number === null ? "–" : number.toLocaleString("en");
}

/** @param {import("./types.js").Usage} usage */
export function tokens(usage) {
  return Object.values(usage).reduce((sum, part) => sum + part, 0);
}

/** @param {number | null} usd */
export function dollars(usd) {
  return usd === null ? "–" : `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

/** @param {number} share */
export function percent(share) {
  return `${(share * 100).toFixed(1)}%`;
}

/** @param {number} p A p-value. */
export function chance(p) {
  return p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`;
}

/** @param {number} ms Since 1970. */
export function moment(ms) {
  return new Date(ms).toLocaleString([], {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
}

/**
 * Reads JSON. An integer too long for a double, such as an id, keeps its digits for `shown`.
 * @param {string} text
 */
export function parse(text) {
  const { rawJSON } = /** @type {{ rawJSON?: (source: string) => unknown }} */ (JSON);
  /** @type {(key: string, value: unknown, context?: { source?: string }) => unknown} */
  const keep = (_, value, { source } = {}) =>
    rawJSON && source && Number.isInteger(value) && !Number.isSafeInteger(value)
      ? rawJSON(source)
      : value;
  return JSON.parse(text, /\d{16}/.test(text) ? keep : undefined);
}

/** @param {unknown} value Text is shown as it is, and the rest as JSON. */
export function shown(value) {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
