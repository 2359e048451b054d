// Requests to the server. Every URL is relative, so the page works under any prefix.

import { HAS_SIGN_IN, session, signOut } from "./session.js";

/** The server's own refusal, as opposed to its absence. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * The text of the response to a GET of `path`, or to a POST of the JSON `body`.
 * @param {string} path
 * @param {{ signal?: AbortSignal, body?: string, token?: string }} options
 */
export async function request(path, { signal, body, token = session.token }) {
  const headers = {
    authorization: `Bearer ${token}`,
    ...(body && { "content-type": "application/json" }),
  };
  const response = await fetch(path, { method: body ? "POST" : "GET", signal, headers, body });
  const text = await response.text();
  if (response.ok) return text;
  if (response.status === 401 && HAS_SIGN_IN && token === session.token) signOut();
  throw new Refusal(response.status, messageIn(text, response.status));
}

/**
 * @param {string} text The body of an error, which may be a proxy's own.
 * @param {number} status
 * @returns {string}
 */
function messageIn(text, status) {
  const usual = status === 404 ? "There is no such page." : `The server answered ${status}.`;
  try {
    return JSON.parse(text).error.message ?? usual;
  } catch {
    return text && !text.startsWith("<") ? text : usual;
  }
}

/** @param {unknown} error What a request or a drawing threw. */
export function trouble(error) {
  if (error instanceof Refusal) return error.message;
  return HAS_SIGN_IN ? "The server does not answer." : "The viewer has stopped.";
}
