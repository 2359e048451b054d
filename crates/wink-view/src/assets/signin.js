// The form that asks for a token, and the name of whoever is signed in.

import { button, choice, field, form, input } from "./controls.js";
import { el, having } from "./dom.js";
import { Refusal, request, trouble } from "./http.js";
import { keepToken, session, signOut } from "./session.js";

/** @import { Page } from "./types.js" */

const account = /** @type {HTMLElement} */ (document.getElementById("account"));
/** Anything else cannot be sent in a header. */
const TOKEN = /^[!-~]+$/;
const INVALID = "That token is not valid.";

/**
 * Ends once a token has been accepted: the one that was kept, or else one that is typed.
 * @param {Page} page
 */
export async function signIn(page) {
  const { main, signal } = page;
  const user = JSON.parse(await (session.token ? request("v1/me", { signal }) : ask(page)));
  signal.throwIfAborted();
  session.user = user;
  main.replaceChildren();
  account.replaceChildren(
    el("span.clipped", el("strong", user.name), el("span.muted", ` · ${user.role}`)),
    button("button.button", "Sign out", signOut),
  );
}

/**
 * Shows the form, and gives what `v1/me` says of the first token that it accepts.
 * @param {Page} page
 * @returns {Promise<string>}
 */
function ask({ main, signal, onDrawn }) {
  const secret = input({ type: "password", autocomplete: "current-password", required: "" });
  const remember = input({ type: "checkbox" });
  const fault = having(el("div"), { role: "alert" });
  return new Promise((accept) => {
    const submit = async () => {
      const token = secret.value.trim();
      try {
        if (!TOKEN.test(token)) throw new Refusal(401, INVALID);
        const user = await request("v1/me", { signal, token });
        keepToken(token, remember.checked);
        accept(user);
      } catch (error) {
        const isInvalid = error instanceof Refusal && error.status === 401;
        fault.replaceChildren(el("p.notice.bad", isInvalid ? INVALID : trouble(error)));
      }
    };
    const how = el("code.mono", "wink token create NAME --role approver");
    main.replaceChildren(
      form(
        "form.card.stack.signin",
        submit,
        el("h1", "Sign in"),
        field("Token", secret),
        choice("Remember it on this device", remember),
        fault,
        button("button.button.primary", "Sign in"),
        el("p.muted.small", "Whoever runs the server can make a token: ", how),
      ),
    );
    secret.focus();
    onDrawn();
  });
}

addEventListener("signedout", () => account.replaceChildren());
