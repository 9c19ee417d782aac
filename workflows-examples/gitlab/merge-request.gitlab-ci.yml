# Gates merge requests and the default branch. A second job, which runs no agent, comments and suggests the fixes.
# Variables: ANTHROPIC_API_KEY; and RALPH_CI_TOKEN (scope `api`), limited to the environment ralph-ci-publish.
include:
  - remote: https://raw.githubusercontent.com/OWNER/ralph-ci/main/templates/ralph-ci.yml
    inputs:
      package: git+https://github.com/OWNER/ralph-ci@main
      publish: --comment --suggest

ralph-ci:
  # Install here what your checks run, and the agent that .ralph-ci.yml names.
  before_script:
    - apt-get update -qq && apt-get install -qq --yes npm && npm install --global node@22 npm@10 && hash -r
    - npm install --global @anthropic-ai/claude-code
