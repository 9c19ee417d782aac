# The first half of a gate that is safe for forks: it runs the request's code, with a token that can only read.
# A fork's request gets no key either, so it is judged by `fix` and `verify` alone. See fork-safe-publish.yml.
name: ralph-ci

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ralph-ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install here what your checks run, and the agent that .ralph-ci.yml names.
      - run: npm install --global @anthropic-ai/claude-code # zizmor: ignore[adhoc-packages]
      - uses: OWNER/ralph-ci@main # zizmor: ignore[unpinned-uses] Pin this to a commit.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
