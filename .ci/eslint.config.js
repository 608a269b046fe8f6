"use strict";

const globals = require("globals");

module.exports = [
  { ignores: ["target/"] },
  require("@eslint/js").configs.recommended,
  { languageOptions: { sourceType: "commonjs", globals: { ...globals.browser, ...globals.node } } },
];
