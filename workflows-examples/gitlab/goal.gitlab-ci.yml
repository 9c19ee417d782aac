# Works on one goal in scheduled pipelines, on the branch ralph/goal. The job passes while the goal is still active.
# Variables: ANTHROPIC_API_KEY; and RALPH_CI_TOKEN (scope `write_repository`), as a protected variable.
include:
  - remote: https://raw.githubusercontent.com/OWNER/ralph-ci/main/templates/ralph-ci.yml
    inputs:
      package: git+https://github.com/OWNER/ralph-ci@main
      job-name: goal
      goal: Make all tests pass.
      checks: make test
      branch: ralph/goal
      tokens: 5m
      time-limit: 3h

goal:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: ralph-ci-goal
  timeout: 4h
  # Install here what your checks run, and the agent that .ralph-ci.yml names.
  before_script:
    - apt-get update -qq && apt-get install -qq --yes npm && npm install --global node@22 npm@10 && hash -r
    - npm install --global @anthropic-ai/claude-code
