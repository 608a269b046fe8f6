#!/usr/bin/env bash
# Packs the crates, builds the wheel from them outside the checkout, and installs it in target/installed as a user would.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools.sh
install_once maturin from_pypi 'maturin>=1.9,<2'
target="$PWD/target"
outside="$(mktemp -d)"
trap 'rm -rf "$outside"' EXIT

rm -f "$target"/package/downbeat-*.crate
cargo package --workspace --quiet --locked --no-verify --allow-dirty --target-dir "$target"
for crate in downbeat downbeat-core downbeat-checker; do
  mkdir "$outside/$crate"
  tar -xzf "$target/package/$crate"-[0-9]*.crate -C "$outside/$crate" --strip-components 1
done
cp pyproject.toml "$outside/downbeat"
cd "$outside/downbeat"
# A packed crate asks a registry for the other two, so they are put in its place. Every other version stays locked.
cat >> Cargo.toml << END

[patch.crates-io]
downbeat-core = { path = "../downbeat-core" }
downbeat-checker = { path = "../downbeat-checker" }
END
cargo update --quiet --offline downbeat-core downbeat-checker
rm -rf "$target/wheels" "$target/installed"
"$target/tools/maturin/bin/maturin" build --release --target-dir "$target" --out "$target/wheels"
from_pypi "$target/installed" --no-index "$target"/wheels/*.whl
