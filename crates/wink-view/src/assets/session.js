// Who is signed in, and their token. That is never put in a URL, nor in a cookie, which a browser
// would send with requests that other sites cause.

/** @import { User } from "./types.js" */

export const HAS_SIGN_IN = "signIn" in document.body.dataset;
/** Several viewers may share an origin, each under its own prefix. */
const KEY = `wink token ${new URL(".", location.href).pathname}`;

/** @type {{ token: string, user: User | null }} */
export const session = {
  token: HAS_SIGN_IN
    ? (stored(() => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY)) ?? "")
    : encodeURIComponent(new URLSearchParams(location.search).get("token") ?? ""),
  user: null,
};

/**
 * A browser may forbid storage. The token then lasts as long as the page.
 * @template T
 * @param {() => T} use
 */
function stored(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

/**
 * @param {string} token
 * @param {boolean} outlastsTab
 */
export function keepToken(token, outlastsTab) {
  session.token = token;
  stored(() => (outlastsTab ? localStorage : sessionStorage).setItem(KEY, token));
}

/** Forgets the token, and tells the page with the event `signedout`. */
export function signOut() {
  session.token = "";
  session.user = null;
  stored(() => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)));
  dispatchEvent(new Event("signedout"));
}

export function canDecide() {
  return session.user?.role === "approver" || session.user?.role === "operator";
}

// Signing out in one tab does so in the others that use the remembered token.
addEventListener("storage", ({ key, oldValue, newValue }) => {
  if (key === KEY && newValue === null && oldValue === session.token) signOut();
});
