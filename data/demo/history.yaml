# A made-up fortnight of CI, played by `triage demo`.
# A run lists the log of each attempt of a job, as LOG or LOG@RUNNER. A job that it does not list
# has its `usual` log, or does not run if there is none. Unless one is named, runners take turns.
# `commits` stands for GitHub's list of the commits since the run before, oldest first.
repo: sample/models
jobs:
  tests:
    {name: "tests (ubuntu, 3.12)", workflow: CI, usual: tests-green, duration: 840,
     runners: [hosted], runner_labels: [ubuntu-24.04]}
  mac:
    {name: "tests (macos, mps)", workflow: CI, usual: mac-green, duration: 2040,
     runners: [hosted], runner_labels: [macos-15]}
  e2e:
    {name: "end to end", workflow: CI, usual: e2e-green, duration: 480,
     runners: [hosted], runner_labels: [ubuntu-24.04]}
  gpu:
    {name: "benchmark (cuda, a10g)", workflow: CI, usual: gpu-green, duration: 1500,
     runners: [gpu-1, gpu-2, gpu-3], runner_labels: [self-hosted, a10g]}
  nightly:
    {name: "accuracy (rocm, mi300)", workflow: Nightly,
     runners: [], runner_labels: [self-hosted, mi300]}
runs:
  - {day: 0.6, sha: fbcceba}
  - {day: 1, sha: 356a192, tests: [tests-cache-flake, tests-green]}
  - {day: 1.6, sha: 693695d, e2e: [e2e-race]}
  - {day: 2, sha: da4b923, tests: [tests-cache-flake, tests-green]}
  - {day: 2.3, sha: ce0d88c, pr: 94, branch: batch-sampler, author: first-author}
  - {day: 3, sha: 77de68d, tests: [tests-flake, tests-green]}
  - {day: 3.3, sha: a9c68c5, pr: 95, branch: cache-keys, author: third-author, tests: [tests-cache-flake, tests-green]}
  - {day: 3.7, sha: 29e189f, e2e: [e2e-race]}
  - {day: 4, sha: 1b64538, gpu: [gpu-oom@gpu-1, gpu-green]}
  - {day: 4.3, sha: e5d0519, tests: [tests-cache-flake, tests-green]}
  - {day: 5, sha: ac3478d, pr: 96, branch: faster-loading, author: first-author}
  - {day: 5.3, sha: e710dd4, tests: [tests-cache-flake, tests-green]}
  - {day: 5.7, sha: 5f5d4f6, tests: [tests-network, tests-green]}
  - {day: 6, sha: c1dfd96, tests: [tests-flake, tests-green]}
  - {day: 6.4, sha: 417d179, pr: 97, branch: lock-the-cache, author: third-author}
  - {day: 7, sha: 902ba3c}
  - {day: 7.6, sha: eba2028, e2e: [e2e-race]}
  - {day: 8, sha: fe5dbbc, tests: [tests-flake, tests-green]}
  - {day: 8.3, sha: a626a25, pr: 98, branch: int8-weights, author: first-author, mac: [mac-flake, mac-green]}
  - {day: 8.7, sha: 66ccb38, tests: [tests-fixed-later]}
  - {day: 9, sha: 0ade7c2, pr: 99, branch: docs, author: outside-author, from_fork: true, gpu: [gpu-no-token]}
  - {day: 9.3, sha: e1f7a3a, tests: [tests-network, tests-green]}
  - {day: 9.7, sha: e457f13, e2e: [e2e-race]}
  - {day: 10, sha: b1d5781, gpu: [gpu-driver@gpu-2, gpu-driver@gpu-2, gpu-green@gpu-3]}
  - {day: 10.3, sha: e21d30f, mac: [mac-flake, mac-green]}
  - {day: 10.7, sha: d343c69, pr: 100, branch: paged-attention, author: third-author, gpu: [gpu-driver@gpu-2, gpu-green@gpu-1]}
  - {day: 11, sha: 17ba079, tests: [tests-flake, tests-green]}
  - {day: 11.3, sha: 26ef8a8, pr: 101, branch: beam-search, author: first-author, mac: [mac-flake, mac-green], tests: [tests-flake, tests-green]}
  - {day: 11.7, sha: 1f5f346, gpu: [gpu-driver@gpu-2, gpu-green@gpu-3]}
  - {day: 11.8, sha: 1f5f346, event: schedule, tests: [], mac: [], e2e: [], gpu: [], nightly: [no-runner]}
  - {day: 12, sha: 7b52009, e2e: [e2e-race]}
  - {day: 12.3, sha: 01497ce, mac: [mac-flake, mac-green]}
  - day: 12.7
    sha: 4720b07
    tests: [tests-broken]
    gpu: [gpu-driver@gpu-2, gpu-green@gpu-1]
    commits:
      - {sha: 8c1f02e, title: Add beam search, pr: 101, author: first-author, files: [models/generate.py]}
      - {sha: 5be7a90, title: Read export options from the config, pr: 93, author: third-author, files: [models/export.py]}
      - {sha: 4720b07, title: Explain int8 weights, pr: 99, author: outside-author, files: [docs/weights.md]}
  - {day: 12.8, sha: 4720b07, event: schedule, tests: [], mac: [], e2e: [], gpu: [], nightly: [no-runner]}
  - {day: 13, sha: bd307a3, tests: [tests-broken]}
  - {day: 13.4, sha: 2e4b893, pr: 102, branch: chat-template, author: third-author, tests: [tests-broken]}
  - {day: 13.7, sha: 3d34536, tests: [tests-broken]}
  - day: 14
    sha: d92b641
    pr: 103
    branch: rotary-embeddings
    author: second-author
    changed_files: [models/attention.py]
    tests: [tests-all-three]
    e2e: [e2e-race]
    gpu: [gpu-driver@gpu-2]
