// A plugin for OpenCode, which over ACP counts only the last request of a turn.

/** @typedef {{properties?: {part?: {type: string, tokens?: object, reason?: string}}}} Event */

/** @type {{stdout: {write: (text: string) => void}}} */
const { stdout } = Reflect.get(globalThis, "process");

export const Wink = async () => ({
  /** @param {{event: Event}} notice */
  event: async ({ event }) => {
    const part = event.properties?.part;
    if (part?.type === "step-finish") {
      const params = { ...part.tokens, reason: part.reason };
      const message = { jsonrpc: "2.0", method: "_wink/usage", params };
      stdout.write(`${JSON.stringify(message)}\n`);
    }
  },
  /**
   * Keeps secrets from the model's commands.
   * @param {unknown} _call
   * @param {{env: Record<string, string>}} shell
   */
  "shell.env": async (_call, shell) => {
    shell.env.WINK_PROVIDER_KEY = "";
    shell.env.OPENCODE_SERVER_PASSWORD = "";
  },
});
