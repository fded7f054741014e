name: ci-triage
description: Says whether failures are infra, flaky or real, in a step summary or as a whole bot.
branding:
  icon: filter
  color: blue

inputs:
  mode:
    description: >-
      With paths, the files that you name are triaged in the job's summary. With bot, it posts
      comments, issues and the weekly report, from the workflow that `triage init` writes.
    default: paths
  paths:
    description: Logs, JUnit files, reports, archives or folders. One path or glob a line.
    default: ""
  fail-on:
    description: >-
      One of real, unknown, infra and flaky. The step fails on this verdict, on one further left
      in the list, and on a path that cannot be read. By default no verdict fails it.
    default: ""
  rules:
    description: YAML files of your own rules. One path or glob a line.
    default: ""
  token:
    description: For mode bot, the token to read and post with.
    default: ${{ github.token }}
  options:
    description: For mode bot, more options for `triage run`, such as --dry-run.
    default: ""
  python:
    description: The command or path of a Python 3.11 or later. By default one is set up.
    default: ""
  cache:
    description: Whether to keep the installed libraries in GitHub's cache, true or false.
    default: "true"

outputs:
  verdict:
    description: For mode paths, the worst verdict. One of real, unknown, infra, flaky and passed.
    value: ${{ steps.triage.outputs.verdict }}

runs:
  using: composite
  steps:
    - id: python
      if: inputs.python == ''
      uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
      with:
        python-version: "3.11"
        update-environment: false

    - id: prepare
      shell: bash
      env:
        TRIAGE_MODE: ${{ inputs.mode || 'paths' }}
        TRIAGE_OPTIONS: ${{ inputs.options }}
        TRIAGE_INPUTS_OF_PATHS: ${{ inputs.paths || inputs.fail-on || inputs.rules }}
        TRIAGE_PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        TRIAGE_SET_UP_PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/action/prepare.sh"

    - id: cache
      if: inputs.cache == 'true' && steps.prepare.outputs.missing
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.venv }}

    - id: install
      shell: bash
      env:
        TRIAGE_MODE: ${{ inputs.mode || 'paths' }}
        TRIAGE_PYTHON: ${{ inputs.python || steps.python.outputs.python-path }}
        TRIAGE_LIBRARIES: ${{ steps.prepare.outputs.libraries }}
        TRIAGE_VENV: ${{ steps.prepare.outputs.venv }}
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - id: triage
      if: inputs.mode != 'bot'
      shell: bash
      env:
        TRIAGE_PYTHON: ${{ steps.prepare.outputs.python }}
        TRIAGE_PATHS: ${{ inputs.paths }}
        TRIAGE_FAIL_ON: ${{ inputs.fail-on }}
        TRIAGE_RULES: ${{ inputs.rules }}
      run: bash "$TRIAGE_PYTHON" -m triage.cli.action

    - id: restore
      if: inputs.mode == 'bot'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TRIAGE_PYTHON: ${{ steps.prepare.outputs.python }}
        TRIAGE_FOLDER: ${{ steps.prepare.outputs.folder }}
      run: bash "$TRIAGE_PYTHON" -m triage.cli.action_database restore "$TRIAGE_FOLDER"

    # With exec, a cancel's signal reaches Python, which closes the database.
    - id: pass
      if: inputs.mode == 'bot'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TRIAGE_PYTHON: ${{ steps.prepare.outputs.python }}
        TRIAGE_FOLDER: ${{ steps.prepare.outputs.folder }}
        TRIAGE_OPTIONS: ${{ inputs.options }}
      run: |
        set -f
        # shellcheck disable=SC2086
        exec bash "$TRIAGE_PYTHON" -m triage run $TRIAGE_OPTIONS --db "$TRIAGE_FOLDER/triage.db" \
          --report "$TRIAGE_FOLDER/ci-triage-report.html" \
          --report-url "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID#artifacts"

    # Also after a pass that failed or ran out of time, so that the next goes on from there.
    - id: save
      if: always() && steps.restore.outcome == 'success'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ci-triage-database
        path: ${{ steps.prepare.outputs.folder }}/triage.db
        if-no-files-found: ignore

    # There is a file only in the pass that posts the weekly report.
    - id: report
      if: always() && steps.restore.outcome == 'success'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        path: ${{ steps.prepare.outputs.folder }}/ci-triage-report.html
        archive: false
        if-no-files-found: ignore

    - id: damaged
      if: always() && steps.restore.outputs.damaged
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ci-triage-damaged-database
        path: ${{ steps.prepare.outputs.folder }}/damaged
        retention-days: 14

    - id: delete
      if: >-
        !cancelled() && steps.save.outputs.artifact-id && steps.restore.outputs.superseded
        && steps.damaged.outcome != 'failure'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TRIAGE_PYTHON: ${{ steps.prepare.outputs.python }}
        TRIAGE_IDS: ${{ steps.restore.outputs.superseded }}
      run: bash "$TRIAGE_PYTHON" -m triage.cli.action_database delete "$TRIAGE_IDS"

    # Last, so that it holds the bytecode of what was used. These two events may only read the cache.
    - id: save-cache
      if: >-
        !cancelled() && inputs.cache == 'true' && steps.install.outputs.fresh
        && steps.cache.outputs.cache-hit != 'true'
        && github.event_name != 'workflow_run' && github.event_name != 'issue_comment'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.venv }}
