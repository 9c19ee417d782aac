description: Runs the tests, and repairs the code while they fail.
with:
  command:
    doc: The test command, best with a `{junit}` file. A `verify` key does as well.
subagent:
  call: on_failure
  tests: guard
  challenge: true
  verify: $command
