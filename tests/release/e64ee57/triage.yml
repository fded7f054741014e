# Every setting of the release, none at its default.
comment: false
check_run: false
rerun: true
model: true
watch: stable
watch_manual_runs: true
ignore_jobs: ["docs (*)"]
green_logs: all
keep_logs_days: 30
rules:
  - id: licence-server
    cause: network
    patterns: ["licence daemon went quiet"]
    advice: Ask the lab to restart it.
issues:
  enabled: false
  labels: [ci, flaky]
  per_day: 2
  mention_owners: false
  flaky_commits: 3
  infra_runs: 4
  runner_streak: 5
  group_above: 6
report: {enabled: false, day: Friday, hour: 17, timezone: Europe/Berlin}
artifacts: {enabled: false, names: "*.xml", max_megabytes: 10}
