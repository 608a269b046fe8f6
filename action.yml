name: downbeat
description: Installs downbeat with no Rust, and checks manifests, Compose files and specs.

inputs:
  args:
    description: The arguments of downbeat, with a shell's quotes and no expansion. If empty, it is only installed.
    default: check
  wheels:
    description: A folder of wheels to install from, in place of the release.
    default: ""
  token:
    description: A token that can read the releases of this action's repository.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$ACTION_PYTHON" "$GITHUB_ACTION_PATH/.github/scripts/action.py"'
      env:
        ACTION_PYTHON: ${{ runner.os == 'Windows' && 'python' || 'python3' }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_WHEELS: ${{ inputs.wheels }}
        INPUT_TOKEN: ${{ inputs.token }}
