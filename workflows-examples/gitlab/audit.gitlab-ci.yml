# Fails a merge request that weakens the tests. It needs no config and no key, and runs none of the request's code.
# To allow such a change, add the label ralph-ci:allow-test-changes, and run a new pipeline.
include:
  - remote: https://raw.githubusercontent.com/OWNER/ralph-ci/main/templates/ralph-ci.yml
    inputs:
      package: git+https://github.com/OWNER/ralph-ci@main
      audit-only: true

ralph-ci:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
