# Source this from the project's root. It installs OpenStack's TOSCA parser under target/, once, and has the tests
# hand it the YAML that downbeat writes.

if [ ! -x target/tosca-parser/bin/tosca-parser ]; then
  python3 -m venv --clear target/tosca-parser || return 1
  target/tosca-parser/bin/pip install --quiet tosca-parser==2.15.0 || return 1
fi

export DOWNBEAT_TEST_TOSCA_PARSER="$PWD/target/tosca-parser/bin/tosca-parser"
