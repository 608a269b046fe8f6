#!/usr/bin/env bash
# Lints the JavaScript and Python, and tries the program given with a browser and an editor's client.
set -euo pipefail
cd "$(dirname "$0")/.."

tools="$PWD/target/clients"
if ! command -v chromium > /dev/null; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core > /dev/null
fi
if [ ! -f "$tools/installed" ]; then
  python3 -m venv --clear "$tools"
  "$tools/bin/pip" install --quiet ruff pytest pytest-asyncio 'pytest-lsp>=1,<2' playwright
  npm install --silent --prefix "$tools" eslint@9 @eslint/js@9 globals typescript@5 @types/node@20 @types/vscode@1.82 \
    vscode-languageclient@9 vscode-textmate@9 vscode-oniguruma@2
  touch "$tools/installed"
fi
export NODE_PATH="$tools/node_modules" PATH="$tools/bin:$tools/node_modules/.bin:$PATH"

ruff check --no-cache --isolated --select E,F,W,B,I --line-length 120 tests/clients
eslint --config .ci/eslint.config.js src editors tests .ci
# A copy finds the packages that were installed.
cp editors/vscode/extension.js src/report/html/page.js "$tools"
(cd "$tools" && tsc --noEmit --checkJs --allowJs --strict --skipLibCheck --target es2022 --module node16 extension.js page.js)

node tests/clients/grammar.js
DOWNBEAT="$(realpath "$1")" pytest --quiet -p no:cacheprovider tests/clients
