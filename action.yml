name: ralph-ci
description: Runs subagents on the changed files in a bounded loop, and fails the job unless checks agree that nothing is open.
branding:
  icon: repeat
  color: green

inputs:
  audit-only:
    description: "`true` only checks that the change doesn't weaken the tests. That needs no config and no key."
    default: "false"
  cross-check:
    description: "`true` also runs the old tests on the new source, and the reverse. The job has to install what they need."
    default: "false"
  config:
    description: The config file, from `working-directory`. By default `.ralph-ci.yml` at the repository's root.
  subagents:
    description: Run only these, whatever their `when`. Separate the names with blanks, commas or line breaks.
  context:
    description: Text to add to every prompt.
  base:
    description: Judge all commits since the merge base with this branch, tag or commit, instead of the event's files.
  all:
    description: "`true` judges all files instead of the event's."
    default: "false"
  trigger:
    description: For the rules' `when`, instead of the event's, such as `nightly` in a manual start.
  agent:
    description: Use this preset for every prompt. The job has to install its program.
  on-fix:
    description: What a converged run does with its fixes, `fail` (the default), `push` or `pass`.
  branch:
    description: Push the fixes, or a goal's work and journal, to this branch.
  max-rounds:
    description: The bound of every loop.
  tokens:
    description: A token budget for the whole run or goal, such as `500k`.
  max-cost:
    description: The most that a run may spend, in US dollars.
  shard:
    description: Do only this share of the work, as `I/N`.
  goal:
    description: Work on this objective instead of running the rules. A goal that is still active does not fail the job.
  criteria:
    description: The goal's success criteria, separated by semicolons.
  checks:
    description: Commands that have to pass for the goal, one on each line.
  time-limit:
    description: How long this job may work on the goal, such as `3h`.
  sandbox:
    description: "`true` runs checks and agents in the sandbox. On GitHub's own runners it also sets bubblewrap up."
    default: "false"
  merge:
    description: Run nothing, and join the shards' run folders that were downloaded into this folder.
  publish:
    description: Run nothing, and bring the run folder that was downloaded here to its pull request.
  comment:
    description: "`true` writes one comment on the pull request, and updates it in later runs."
    default: "false"
  suggest:
    description: "`true` posts the fixes as suggestions on the pull request."
    default: "false"
  token:
    description: For fetching the base, pushing and commenting. Agents and checks don't get it.
    default: ${{ github.token }}
  artifact-name:
    description: The name of the uploaded run folder, to which a shard adds its number. Empty uploads nothing.
    default: ralph-ci
  working-directory:
    description: A folder in the repository that is to be judged.
    default: .
  python:
    description: A Python 3.11 or newer to install ralph-ci with, by name or path. By default the action sets one up.

outputs:
  status:
    description: "`green`, `red`, `error` or `interrupted`."
    value: ${{ steps.run.outputs.status }}
  open-failures:
    description: RALPH_LOOP_OPEN_FAILURES of the whole run.
    value: ${{ steps.run.outputs.open-failures }}
  changed-files:
    description: RALPH_LOOP_CHANGED_FILES of the whole run, the number of fixed files that were not delivered.
    value: ${{ steps.run.outputs.changed-files }}
  changed-file-list:
    description: Those files, separated by commas, or `none`.
    value: ${{ steps.run.outputs.changed-file-list }}
  junit:
    description: The path of `junit.xml`.
    value: ${{ steps.run.outputs.junit }}
  patch:
    description: The path of `fixes.patch`; empty when nothing was changed.
    value: ${{ steps.run.outputs.patch }}
  log-dir:
    description: The path of the run's folder.
    value: ${{ steps.run.outputs.log-dir }}

runs:
  using: composite
  steps:
    # It has no build for some containers and runners. The next step then looks for the job's own Python.
    - id: python
      if: inputs.python == ''
      continue-on-error: true
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11 - 3.13"
        update-environment: false

    - id: setup
      name: Install ralph-ci
      shell: bash
      env:
        RALPH_ACTION_PYTHON: ${{ inputs.python }}
        RALPH_ACTION_SET_UP_PYTHON: ${{ steps.python.outputs.python-path }}
        RALPH_ACTION_ARTIFACT_NAME: ${{ inputs.artifact-name }}
        RALPH_ACTION_SHARD: ${{ inputs.shard }}
      run: bash "$GITHUB_ACTION_PATH/action/setup.sh"

    - name: Prepare the sandbox
      if: inputs.sandbox == 'true'
      shell: bash
      env:
        RALPH_ACTION_SANDBOX: ${{ inputs.sandbox }}
      run: bash "$GITHUB_ACTION_PATH/action/sandbox.sh"

    # A request may start from a branch's verdicts. No branch looks for a request's.
    - name: Restore cached verdicts
      if: inputs.merge == '' && inputs.publish == '' && inputs.audit-only != 'true'
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.setup.outputs.state }}/cache
        key: ${{ steps.setup.outputs.cache-key }}
        restore-keys: |
          ${{ steps.setup.outputs.own-caches }}
          ${{ steps.setup.outputs.branch-caches }}

    - id: run
      name: Run ralph-ci
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        RALPH_CI_TOKEN: ${{ inputs.token }}
        RALPH_ACTION_BIN: ${{ steps.setup.outputs.bin }}
        RALPH_ACTION_OUT: ${{ steps.setup.outputs.out }}
        RALPH_ACTION_STATE: ${{ steps.setup.outputs.state }}
        RALPH_ACTION_KEY: ${{ steps.setup.outputs.key }}
        RALPH_ACTION_AUDIT_ONLY: ${{ inputs.audit-only }}
        RALPH_ACTION_CROSS_CHECK: ${{ inputs.cross-check }}
        RALPH_ACTION_CONFIG: ${{ inputs.config }}
        RALPH_ACTION_SUBAGENTS: ${{ inputs.subagents }}
        RALPH_ACTION_CONTEXT: ${{ inputs.context }}
        RALPH_ACTION_BASE: ${{ inputs.base }}
        RALPH_ACTION_ALL: ${{ inputs.all }}
        RALPH_ACTION_TRIGGER: ${{ inputs.trigger }}
        RALPH_ACTION_AGENT: ${{ inputs.agent }}
        RALPH_ACTION_ON_FIX: ${{ inputs.on-fix }}
        RALPH_ACTION_BRANCH: ${{ inputs.branch }}
        RALPH_ACTION_MAX_ROUNDS: ${{ inputs.max-rounds }}
        RALPH_ACTION_TOKENS: ${{ inputs.tokens }}
        RALPH_ACTION_MAX_COST: ${{ inputs.max-cost }}
        RALPH_ACTION_SHARD: ${{ inputs.shard }}
        RALPH_ACTION_GOAL: ${{ inputs.goal }}
        RALPH_ACTION_CRITERIA: ${{ inputs.criteria }}
        RALPH_ACTION_CHECKS: ${{ inputs.checks }}
        RALPH_ACTION_TIME_LIMIT: ${{ inputs.time-limit }}
        RALPH_ACTION_SANDBOX: ${{ inputs.sandbox }}
        RALPH_ACTION_MERGE: ${{ inputs.merge }}
        RALPH_ACTION_PUBLISH: ${{ inputs.publish }}
        RALPH_ACTION_COMMENT: ${{ inputs.comment }}
        RALPH_ACTION_SUGGEST: ${{ inputs.suggest }}
      run: exec bash "$GITHUB_ACTION_PATH/action/run.sh"

    - name: Keep cached verdicts
      if: always() && steps.setup.outputs.may-save-cache == 'true' && steps.run.outputs.has-cache == 'true'
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.setup.outputs.state }}/cache
        key: ${{ steps.setup.outputs.cache-key }}

    - id: upload
      name: Upload the run's folder
      if: always() && inputs.artifact-name != '' && inputs.publish == '' && steps.setup.outputs.out != ''
      continue-on-error: true
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ steps.setup.outputs.key }}
        path: ${{ steps.setup.outputs.out }}
        include-hidden-files: true
        if-no-files-found: ignore

    # As on GitHub Enterprise Server, where this version of upload-artifact doesn't work.
    - name: Say where the run's folder is
      if: always() && steps.upload.outcome == 'failure'
      shell: bash
      env:
        RALPH_ACTION_OUT: ${{ steps.setup.outputs.out }}
      run: bash "$GITHUB_ACTION_PATH/action/not-uploaded.sh"
