#!/usr/bin/env bash
# Packs the crate, installs it from outside the checkout into target/installed, and runs the tutorial with that program.
set -euo pipefail
cd "$(dirname "$0")/.."
target="$PWD/target"
outside="$(mktemp -d)"
trap 'rm -rf "$outside"' EXIT

cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf "$target"/package/downbeat-*.crate -C "$outside" --strip-components 1
cd "$outside"
cargo install --locked --force --path . --target-dir "$target" --root "$target/installed"
export PATH="$target/installed/bin:$PATH"

awk '/^```/ { inside = /console/; next } inside' docs/tutorial.md > shown
grep '^\$ ' shown | while read -r _ command; do
  echo "\$ $command"
  $command > printed 2>&1 || echo "? $?"
  cat printed
done | diff --ignore-blank-lines shown -

downbeat init
downbeat check service.orch --strict --evidence none
