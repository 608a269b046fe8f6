"use strict";

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {(context: import("vscode").ExtensionContext) => Promise<void>} */
exports.activate = (context) => {
  const settings = workspace.getConfiguration("downbeat");
  const args = ["lsp", "--time-limit", String(settings.get("timeLimit"))];
  const server = { command: settings.get("path", "downbeat"), args };
  const client = new LanguageClient("downbeat", server, { documentSelector: [{ language: "orch" }] });
  context.subscriptions.push(client);
  return client.start();
};
