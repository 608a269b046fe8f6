# Source this from the project's root. It installs Debian's Prometheus, which the tests then start on loopback.

if ! command -v promtool > /dev/null || ! command -v prometheus > /dev/null; then
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -qq || return 1
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends prometheus > /dev/null || return 1
  unset as_root
fi

export DOWNBEAT_TEST_PROMETHEUS=1
