# ci-triage comments on pull requests, files issues and posts a weekly report.
# This workflow can write, also after a fork's run. Never add a step that checks out or runs a
# pull request's code. Keep this file's name: the stored history is found by it.
name: Triage

on:
  workflow_run:
    workflows: ["**"] # To use fewer minutes, list the names of the workflows that run tests.
    types: [completed]
  issue_comment:
    types: [created]
  schedule:
    - cron: "23 */6 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  triage:
    # No runner starts for a comment that is not a command, a skipped run, or this workflow's own.
    if: >-
      (github.event_name != 'issue_comment' || startsWith(github.event.comment.body, '/triage'))
      && github.event.workflow_run.conclusion != 'skipped'
      && github.event.workflow_run.name != github.workflow
    # One pass at a time. GitHub cancels all but one of those that wait, and that one catches up.
    # On the workflow instead of the job, a skipped run could cancel the one that waits.
    concurrency: ci-triage
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write # Reads logs, deletes its own old artifacts, and re-runs jobs when told to.
      checks: read
      contents: read
      issues: write
      pull-requests: write
    steps:
      - uses: your-org/ci-triage@main
        with:
          mode: bot
