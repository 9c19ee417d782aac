# Fails a pull request that weakens the tests. It needs no config and no key, and runs none of the request's code.
name: ralph-ci audit

on:
  pull_request:
    # The label ralph-ci:allow-test-changes turns it green, until the next push.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/ralph-ci@main # zizmor: ignore[unpinned-uses] Pin this to a commit.
        with:
          audit-only: true
          comment: true
