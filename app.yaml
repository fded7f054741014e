# The GitHub App manifest: the events that triage needs, and the least permissions that allow them.
name: ci-triage
description: Tells whether a failed CI job is infra, flaky or real.
public: false
default_events:
  - issue_comment
  - issues
  - pull_request
  - push
  - workflow_job
  - workflow_run
default_permissions:
  actions: read
  checks: write
  contents: read
  issues: write
  members: read  # Optional. Without it, a team that owns a file is named but not notified.
  metadata: read
  pull_requests: write
