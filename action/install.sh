#!/usr/bin/env bash
# Installs one mode's libraries, unless the cache or an earlier step has, and points the virtual
# environment at the action's own code.
set -euo pipefail

if ! { [ -e "$TRIAGE_VENV/installed" ] && bash "$TRIAGE_VENV.sh" -c ''; }; then
  # Of the job's settings for pip, only those that say where packages come from are for us.
  for name in "${!PIP_@}"; do
    case "${name#PIP_}" in
      *INDEX* | FIND_LINKS | TRUSTED_HOST | PROXY | *CERT | KEYRING_PROVIDER | CONFIG_FILE) ;;
      *TIMEOUT | RETRIES | *CACHE_DIR) ;;
      *) unset "$name" ;;
    esac
  done
  if ! LD_LIBRARY_PATH="$TRIAGE_LIBRARIES" "$TRIAGE_PYTHON" -I -m venv --clear "$TRIAGE_VENV"; then
    echo "::error title=ci-triage::this Python cannot make a virtual environment; see the input 'python'"
    exit 2
  fi
  # As a variable, the constraint also replaces one in pip.conf. There it can hold no space.
  cd "$GITHUB_ACTION_PATH"
  if ! PIP_CONSTRAINT=constraints.txt bash "$TRIAGE_VENV.sh" -m pip install \
    --quiet --no-compile --disable-pip-version-check -r "action/$TRIAGE_MODE.txt"; then
    echo "::error title=ci-triage::pip failed. It needs a package index, and a system that" \
      "google-re2 has wheels for: Linux with glibc 2.28, macOS 15 or Windows, but not Alpine"
    exit 2
  fi
  touch "$TRIAGE_VENV/installed"
  echo "fresh=true" >>"$GITHUB_OUTPUT"
fi

bash "$TRIAGE_VENV.sh" -c '
import os, pathlib, sysconfig
file = pathlib.Path(sysconfig.get_path("purelib"), "ci-triage.pth")
folder = os.environ["GITHUB_ACTION_PATH"]
file.write_text(f"import sys; sys.path.insert(0, {folder!a})\n")
'
