# Works on one goal each night, on the branch ralph/goal, until it is complete or its budget is spent.
# The job stays green while the goal is still active, and a finished goal costs no more calls.
name: ralph-ci goal

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

jobs:
  goal:
    runs-on: ubuntu-latest
    timeout-minutes: 240
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install here what your checks run, and the agent that .ralph-ci.yml names.
      - run: npm install --global @anthropic-ai/claude-code # zizmor: ignore[adhoc-packages]
      - uses: OWNER/ralph-ci@main # zizmor: ignore[unpinned-uses] Pin this to a commit.
        with:
          goal: Make all tests pass.
          checks: make test
          branch: ralph/goal
          tokens: 5m
          time-limit: 3h
          sandbox: true # Name the caches that your checks fill under `writable` in .ralph-ci.yml.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
