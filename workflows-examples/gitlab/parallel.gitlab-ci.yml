# Splits the work over three runners. `verdict` joins their reports, and is green only with all three.
include:
  - remote: https://raw.githubusercontent.com/OWNER/ralph-ci/main/templates/ralph-ci.yml
    inputs:
      package: git+https://github.com/OWNER/ralph-ci@main

ralph-ci:
  parallel: 3
  # Install here what your checks run, and the agent that .ralph-ci.yml names.
  before_script:
    - apt-get update -qq && apt-get install -qq --yes npm && npm install --global node@22 npm@10 && hash -r
    - npm install --global @anthropic-ai/claude-code

verdict:
  extends: .ralph-ci-merge
