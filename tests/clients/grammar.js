// Runs the TextMate grammar through the engine that VS Code uses.
"use strict";

const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

async function main() {
  await oniguruma.loadWASM(fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
  const file = path.join(__dirname, "../../editors/vscode/syntaxes/orch.tmLanguage.json");
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    loadGrammar: async () => textmate.parseRawGrammar(fs.readFileSync(file, "utf8"), file),
  });
  const line = "action größe when state == 1..2 and `if` { send c(state) } // AG";
  const { tokens } = (await registry.loadGrammar("source.orch")).tokenizeLine(line, null);
  const scoped = tokens.filter((token) => token.scopes.length > 1);
  assert.equal(
    scoped.map((token) => `${line.slice(token.startIndex, token.endIndex)}:${token.scopes[1].split(".")[0]}`).join(" "),
    "action:storage größe:entity when:keyword ==:keyword 1:constant ..:keyword 2:constant and:keyword `if`:variable " +
      "send:keyword // AG:comment",
  );
}

main();
