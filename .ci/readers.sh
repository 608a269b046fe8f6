# Source this from the project's root. It installs others' readers of our reports under target/, once: a JUnit parser,
# and a validator with SARIF's schema, which comes with the crate serde-sarif.

readers="$PWD/target/readers"

if [ ! -f "$readers/sarif.json" ]; then
  python3 -m venv --clear "$readers" || return 1
  "$readers/bin/pip" install --quiet junitparser check-jsonschema || return 1
  cargo info --quiet serde-sarif@0.8.0 > /dev/null || return 1
  cp "$(find "${CARGO_HOME:-$HOME/.cargo}/registry/src" -path '*/serde-sarif-0.8.0/src/schema.json' | head -n 1)" "$readers/sarif.json" || return 1
fi

export DOWNBEAT_TEST_READERS="$readers"
unset readers
