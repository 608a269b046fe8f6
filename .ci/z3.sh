# Source this from the project's root. It installs Z3 under target/, once, and points both the z3 crate and the
# `z3` program at it. Debian 12's libz3 is too old for the crate, so it comes from the wheel.

z3_version=5.5.0
z3_home="$PWD/target/z3-$z3_version"

if [ ! -x "$z3_home/bin/z3" ]; then
  python3 -m pip install --quiet --upgrade --only-binary :all: --target "$z3_home" "z3-solver==$z3_version.0" || return 1
fi

export PATH="$z3_home/bin:$PATH"
export LD_LIBRARY_PATH="$z3_home/z3/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export Z3_NO_PKG_CONFIG=1
export Z3_SYS_Z3_VERSION="$z3_version"
export Z3_LIBRARY_PATH_OVERRIDE="$z3_home/z3/lib"
# With this set, the SMT tests run, and fail if Z3 is missing.
export DOWNBEAT_TEST_Z3=1

unset z3_version z3_home
