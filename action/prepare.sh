#!/usr/bin/env bash
# The action's first step. It checks the inputs and the Python, and names the virtual environment.
set -euo pipefail

fail() {
  echo "::error title=ci-triage::$1"
  exit 2
}

case "$TRIAGE_MODE" in
  paths) [ -z "$TRIAGE_OPTIONS" ] || fail "the input 'options' is only for mode: bot" ;;
  bot)
    [ -z "$TRIAGE_INPUTS_OF_PATHS" ] ||
      fail "mode: bot takes no paths, fail-on or rules. Its settings are in .github/triage.yml"
    [ "$RUNNER_OS" != Windows ] || fail "mode: bot needs a Linux or macOS runner"
    ;;
  *) fail "mode must be paths or bot" ;;
esac

# setup-python's builds look for libpython under /opt/hostedtoolcache, where a container job or a
# self-hosted runner does not have it.
libraries=""
if [ -n "$TRIAGE_SET_UP_PYTHON" ] && [ "$RUNNER_OS" = Linux ]; then
  libraries="$(dirname "$(dirname "$TRIAGE_SET_UP_PYTHON")")/lib"
  export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi

# What the installed files depend on. -I keeps the job's own modules and PYTHONPATH out.
system=$("$TRIAGE_PYTHON" -I -c '
import platform, sys, sysconfig
print(sys.executable, sys.version, sysconfig.get_platform(), platform.libc_ver(), platform.mac_ver())
sys.exit(sys.version_info < (3, 11))
') || fail "ci-triage needs Python 3.11 or later; see its input 'python'"
digest=$(
  cd "$GITHUB_ACTION_PATH"
  { echo "$system $RUNNER_TEMP" && cat constraints.txt action/*; } | cksum | cut -d ' ' -f 1
)
key="ci-triage-$TRIAGE_MODE-$digest"
venv="$RUNNER_TEMP/$key"
python="$venv/bin/python"
if [ "$RUNNER_OS" = Windows ]; then python="$venv/Scripts/python.exe"; fi

# The later steps start Python with this script, so that the job's own environment is not changed.
{
  if [ -n "$libraries" ]; then printf 'export LD_LIBRARY_PATH=%q\n' "$LD_LIBRARY_PATH"; fi
  printf 'exec %q -I -X utf8 "$@"\n' "$python"
} >"$venv.sh"

{
  echo "key=$key"
  echo "venv=$venv"
  echo "python=$venv.sh"
  echo "libraries=${LD_LIBRARY_PATH:-}"
  # An earlier step of the job may have used the action.
  if [ ! -e "$venv/installed" ]; then echo "missing=true"; fi
  if [ "$TRIAGE_MODE" = bot ]; then echo "folder=$RUNNER_TEMP/ci-triage-pass-$RANDOM$RANDOM"; fi
} >>"$GITHUB_OUTPUT"
