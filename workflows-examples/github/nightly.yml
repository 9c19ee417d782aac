# A deep check of all files each night. Its fixes collect on the branch ralph/nightly, for you to review and merge.
name: ralph-ci nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: ${{ github.workflow }}

jobs:
  nightly:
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
          trigger: nightly
          branch: ralph/nightly
          tokens: 2m
          sandbox: true # Name the caches that your checks fill under `writable` in .ralph-ci.yml.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
