# A deep check of all files in scheduled pipelines. Its fixes collect on the branch ralph/nightly.
# Variables: ANTHROPIC_API_KEY; and RALPH_CI_TOKEN (scope `write_repository`), as a protected variable.
include:
  - remote: https://raw.githubusercontent.com/OWNER/ralph-ci/main/templates/ralph-ci.yml
    inputs:
      package: git+https://github.com/OWNER/ralph-ci@main
      job-name: nightly
      branch: ralph/nightly
      tokens: 2m

nightly:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: ralph-ci-nightly
  timeout: 4h
  # Install here what your checks run, and the agent that .ralph-ci.yml names.
  before_script:
    - apt-get update -qq && apt-get install -qq --yes npm && npm install --global node@22 npm@10 && hash -r
    - npm install --global @anthropic-ai/claude-code
