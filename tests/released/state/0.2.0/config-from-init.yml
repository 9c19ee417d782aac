# yaml-language-server: $schema=.ralph-ci.schema.json

# Called only while a check fails.
agent: claude

# A change that weakens the tests fails, whoever made it.
audit: fail

# To take what also fails on the default branch for a warning:
# inherit_failures: true

# Which changed files start which subagent.
rules:
  - paths: "*.{py,pyi}"
    run: ruff
  - paths: "*"
    run: tests

subagents:
  # ruff, with no model.
  ruff:
    fix: ruff check --force-exclude --fix-only {files}
    verify: ruff check --force-exclude --output-format concise {files}
  # The tests must pass.
  tests:
    uses: fix-tests
    verify: make test
    retries: 1
