# Installs the tools that the stages need, each on first use. Source this from the project's root.

# Runs the command that fills target/tools/NAME, unless the same command has filled it before.
install_once() {
  local folder="$PWD/target/tools/$1"
  shift
  if [ "$(cat "$folder/installed" 2> /dev/null)" != "$folder $*" ]; then
    rm -rf "$folder"
    mkdir -p "$(dirname "$folder")"
    "$1" "$folder" "${@:2}"
    echo "$folder $*" > "$folder/installed"
  fi
}

from_pypi() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

from_conda_forge() {
  micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
}

# Installs Debian's packages, unless the program that is named first is on the path.
from_debian() {
  command -v "$1" > /dev/null && return
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${@:2}" > /dev/null
}

# The tests hand OpenStack's TOSCA parser the YAML that downbeat writes.
use_tosca_parser() {
  install_once tosca-parser from_pypi tosca-parser==2.15.0
  export DOWNBEAT_TEST_TOSCA_PARSER="$PWD/target/tools/tosca-parser/bin/tosca-parser"
}

# The tests start Prometheus on loopback.
use_prometheus() {
  from_debian promtool prometheus
  export DOWNBEAT_TEST_PROMETHEUS=1
}

# The tests hand our reports to a JUnit parser, and to a validator with SARIF's schema from the crate serde-sarif.
use_report_readers() {
  install_once readers from_pypi junitparser check-jsonschema
  export DOWNBEAT_TEST_READERS="$PWD/target/tools/readers"
  if [ ! -f "$DOWNBEAT_TEST_READERS/sarif.json" ]; then
    cargo info --quiet serde-sarif@0.8.0 > /dev/null
    local schemas=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/serde-sarif-0.8.0/src/schema.json)
    cp "${schemas[0]}" "$DOWNBEAT_TEST_READERS/sarif.json"
  fi
}

# The tests hold our reading of projects against `docker compose config`, and of stacks against `docker stack config`.
use_compose() {
  install_once compose from_conda_forge docker-compose=5.5.1
  export DOWNBEAT_TEST_COMPOSE="$PWD/target/tools/compose/bin/docker-compose"
  export DOWNBEAT_TEST_DOCKER=docker
}

# The tests render charts and kustomizations with the real programs.
use_helm() {
  install_once helm from_conda_forge kubernetes-helm kubernetes-client=1.34
  export PATH="$PWD/target/tools/helm/bin:$PATH"
  export DOWNBEAT_TEST_HELM=1
}
