import js from "@eslint/js";
import globals from "globals";

// Tests run in Node, and hand some functions to the page.
export default [
  js.configs.recommended,
  { languageOptions: { globals: globals.browser } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
