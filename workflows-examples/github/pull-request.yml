# Gates pull requests, the merge queue and the default branch. Fixes come back as suggestions.
name: ralph-ci

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  push:
    branches: [main]

permissions: {}

# Each push has a group of its own: a run judges only its own push's files, so none may be cancelled.
concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  ralph-ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install here what your checks run, and the agent that .ralph-ci.yml names.
      - run: npm install --global @anthropic-ai/claude-code # zizmor: ignore[adhoc-packages]
      - uses: OWNER/ralph-ci@main # zizmor: ignore[unpinned-uses] Pin this to a commit.
        with:
          comment: true
          suggest: true
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
