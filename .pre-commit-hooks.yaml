# ralph-ci asks git for the files itself. A hook that takes file names is skipped for a commit that only deletes,
# and is split into several calls.
- id: ralph-ci
  name: ralph-ci
  description: Runs the subagents that the staged files select.
  entry: ralph-ci run --hook pre-commit
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: ralph-ci-checks
  name: ralph-ci (no agents)
  description: Runs only the fix commands and checks that the staged files select.
  entry: ralph-ci run --hook pre-commit --no-agents
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: ralph-ci-audit
  name: ralph-ci (audit)
  description: Stops a commit that weakens the tests. Needs no config.
  entry: ralph-ci audit --staged
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: ralph-ci-push
  name: ralph-ci (push)
  description: Runs the subagents that the pushed commits select.
  entry: ralph-ci run --hook pre-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: ralph-ci-all
  name: ralph-ci (all files)
  description: Runs every subagent on all files that its rules match.
  entry: ralph-ci run --all --on-fix fail
  language: python
  stages: [manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: ralph-ci-validate
  name: ralph-ci (config)
  description: Checks the config, and the prompt and context files that it names.
  entry: ralph-ci validate
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0
