// Paths are from the root of the repository, where eslint is run.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target", ".local"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
