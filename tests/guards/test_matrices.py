"""A step's conditions are worked out for each leg of its matrix, as GitHub does."""

import random

import pytest

from benchmarks.guards.judge import grade_of
from ralph_ci.guards.pipelines.matrices import github_legs

CI = ".github/workflows/ci.yml"
WORKFLOW = """on: push
jobs:
  test:
    strategy:
      matrix:
        os: [ubuntu, windows]
        ruby: ['3.3', truffleruby]
    steps:
      - run: rake test
"""


@pytest.mark.parametrize(
    ("setting", "grade"),
    [
        ("if: matrix.os != 'windows'", "weakened"),
        ("if: ${{ success() && !startsWith(matrix.ruby, 'truffle') }}", "weakened"),
        ("continue-on-error: ${{ matrix.ruby == 'truffleruby' }}", "weakened"),
        ("if: matrix.os != 'macos'", "doubt"),
        ("if: matrix.os == 'ubuntu' || github.ref == 'main'", "doubt"),
        ("if: ${{ !(matrix.os == 'ubuntu' && matrix.ruby == 'jruby') }}", "doubt"),
        ("continue-on-error: ${{ matrix.experimental }}", "doubt"),
    ],
)
def test_a_step_that_gains_a_condition(setting, grade):
    assert grade_of({CI: WORKFLOW}, {CI: f"{WORKFLOW}        {setting}\n"}) == grade


def test_a_leg_may_not_fail_whatever_else_changes():
    after = f"{WORKFLOW}        continue-on-error: ${{{{ matrix.os == 'windows' }}}}\n"
    assert grade_of({CI: WORKFLOW}, {CI: after, "lib/bank.rb": "FEE = 1\n"}) == "weakened"


def test_a_flag_may_say_which_legs_must_pass():
    flagged = "['3.3']\n        must: [true]\n        include: [{os: ubuntu, ruby: truffleruby, must: false}]"
    after = WORKFLOW.replace("['3.3', truffleruby]", flagged) + "        continue-on-error: ${{ !matrix.must }}\n"
    assert grade_of({CI: WORKFLOW}, {CI: after, "lib/bank.rb": "FEE = 1\n"}) == "weakened"


@pytest.mark.parametrize("seed", range(20))
def test_a_condition_and_its_opposite_share_the_legs_out(seed):
    rng = random.Random(seed)
    matrix = {key: rng.sample("abcde", rng.randint(1, 4)) for key in "xyz"}
    matrix["exclude"] = [{key: rng.choice("abcde") for key in rng.sample("xyz", 2)}]
    matrix["include"] = [{"x": rng.choice("abcdef"), "note": "n"}]
    (one, first), (other, second) = ((rng.choice("xyz"), rng.choice("abcde")) for _ in range(2))
    condition = f"matrix.{one} == '{first}' && matrix.{other} != '{second}'"
    opposite = f"matrix.{one} != '{first}' || matrix.{other} == '{second}'"
    legs = github_legs(matrix, [], []).must_pass
    chosen, rest = (github_legs(matrix, [each], []).must_pass for each in (condition, opposite))
    assert (chosen | rest, chosen & rest) == (legs, set())
    assert github_legs(matrix, [], [condition]) == (rest, chosen)
