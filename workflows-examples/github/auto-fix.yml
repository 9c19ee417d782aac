# Pushes a converged run's fixes onto the pull request. The job that may write runs no agent and no check.
name: ralph-ci

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ralph-ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      changed-files: ${{ steps.ralph.outputs.changed-files }}
      open-failures: ${{ steps.ralph.outputs.open-failures }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Install here what your checks run, and the agent that .ralph-ci.yml names.
      - run: npm install --global @anthropic-ai/claude-code # zizmor: ignore[adhoc-packages]
      - id: ralph
        uses: OWNER/ralph-ci@main # zizmor: ignore[unpinned-uses] Pin this to a commit.
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}

  push:
    needs: ralph-ci
    if: >-
      !cancelled() && needs.ralph-ci.outputs.open-failures == '0' && needs.ralph-ci.outputs.changed-files != '0'
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: ralph-ci
          path: ${{ runner.temp }}/downloaded
      - uses: OWNER/ralph-ci@main # zizmor: ignore[unpinned-uses] Pin this to a commit.
        with:
          publish: ${{ runner.temp }}/downloaded
          on-fix: push
          # With the job's own token, the new commit's run waits for approval. With an app's or a personal one it starts.
          token: ${{ secrets.RALPH_CI_TOKEN || github.token }}
