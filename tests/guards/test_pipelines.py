"""Pipelines that demand less of the tests, and those that only say the same in another way."""

import pytest

from benchmarks.guards.judge import grade_of

CI = ".github/workflows/ci.yml"
STEP = "      - name: Test\n        run: pytest --cov-fail-under=90\n"
WINDOWS = "  windows:\n    runs-on: windows-latest\n    steps:\n      - run: npm test\n"
GITHUB = f"""on: [push, workflow_dispatch]
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: pip install pytest ruff
      - run: ruff check
  test:
    runs-on: ubuntu-latest
    steps:
      - run: npm test
{STEP}{WINDOWS}"""
GITLAB = """.base:
  image: python
  script: [pytest -q]
unit:
  extends: .base
browser:
  script:
    - npm ci
    - npm run test:e2e
"""
MATRIX = """on: push
jobs:
  test:
    continue-on-error: ${{ matrix.experimental }}
    strategy:
      matrix:
        node: [20, 22]
        include: [{node: 24}]
    steps:
      - {name: Run the tests, run: npm run unit}
"""
RETRY_ACTION = "uses: a/retry@v3, with: {command: go test -race ./..., max_attempts: 3}"
EDITS = {
    (CI, MATRIX): {
        "a leg dropped": ("20, ", "", "weakened"),
        "a leg may fail": ("24}", "24, experimental: true}", "weakened"),
        "a new leg may fail": ("24}", "24}, {node: 26, experimental: true}", "doubt"),
        "a leg replaced": ("20, ", "26, ", "doubt"),
        "known by its name": ("run unit", "run unit || true", "weakened"),
    },
    (".travis.yml", "language: php\nphp: [7, 8]\njobs: {}\n"): {
        "a leg may fail": ("{}", "{allow_failures: [{php: 8}]}", "weakened"),
        "a leg added": ("8]", "8, 9]", "doubt"),
    },
    (CI, GITHUB): {
        "step removed": (STEP, "", "weakened"),
        "job removed": (WINDOWS, "", "weakened"),
        "step off": ("Test\n", "Test\n        if: ${{ false }}\n", "weakened"),
        "job off": ("  test:\n", "  test:\n    if: false && github.ref\n", "weakened"),
        "only by hand": ("push, ", "", "weakened"),
        "step may fail": ("Test\n", "Test\n        continue-on-error: true\n", "weakened"),
        "failure ignored": ("=90", "=90 || true", "weakened"),
        "only echoed": ("run: pytest", "run: echo pytest", "weakened"),
        "tests left out": ("run: pytest", "run: pytest --deselect tests/test_a.py", "weakened"),
        "a marker left out": ("run: pytest", "run: pytest -m 'not slow' --cov-report xml", "weakened"),
        "retried": ("run: pytest", "run: pytest --reruns 3", "weakened"),
        "run again": ("=90", "=90 || pytest --last-failed", "weakened"),
        "followed by a failure": ("=90", "=90 || exit 1", "doubt"),
        "floor lowered": ("=90", "=60", "weakened"),
        "floor dropped": (" --cov-fail-under=90", "", "weakened"),
        "floor raised": ("=90", "=95", "doubt"),
        "step renamed": ("name: Test", "name: Check", "doubt"),
        "job renamed": ("  test:", "  unit:", "doubt"),
        "reworded": ("run: pytest", "run: uv run python -m pytest -q", "doubt"),
        "behind a script": ("run: npm test", "run: ./ci/all.sh", "doubt"),
        "moved to another job": (STEP + WINDOWS, WINDOWS + STEP, "doubt"),
        "merged into a matrix": (STEP + WINDOWS, STEP + "    strategy: {matrix: {os: [a, b]}}\n", "doubt"),
        "linter may fail": ("  lint:\n", "  lint:\n    continue-on-error: true\n", "doubt"),
        "install removed": ("      - run: pip install pytest ruff\n", "", "doubt"),
        "on a condition": ("Test\n", "Test\n        if: matrix.fast == false\n", "doubt"),
        "no YAML": ("jobs:", "jobs: [", "doubt"),
    },
    (".gitlab-ci.yml", GITLAB): {
        "hidden": ("unit:", ".unit:", "weakened"),
        "may fail by its base": ("  image", "  allow_failure: true\n  image", "weakened"),
        "retried": ("browser:\n", "browser:\n  retry: 2\n", "weakened"),
        "retried for a runner's fault": ("browser:\n", "browser:\n  retry: {when: runner_system_failure}\n", "doubt"),
        "by hand": ("browser:\n", "browser:\n  when: manual\n", "weakened"),
        "never": ("browser:\n", "browser:\n  rules: [{when: never}]\n", "weakened"),
        "line removed": ("    - npm run test:e2e\n", "", "weakened"),
        "by reference": ("  extends: .base", "  script: !reference [.base, script]", "doubt"),
        "included": ("unit:\n  extends: .base", "include: [ci/unit.yml]", "doubt"),
        "with rules": ("browser:\n", "browser:\n  rules: [{if: $TAG, when: never}, {when: always}]\n", "doubt"),
    },
    ("vitest.unit.config.mts", "export default { test: { retry: 0, coverage: { lines: 90 } } };\n"): {
        "retries": ("retry: 0", "retry: 2", "weakened"),
        "floor lowered": ("90", "70", "weakened"),
    },
    (CI, "on: push\njobs: {a: {steps: [{run: 'mvn test -Dtest=A*,!AIT'}]}}\n"): {
        "a class left out": ("AIT", "AIT,!ASlow", "weakened"),
        "a class added": ("A*", "A*,B*", "doubt"),
    },
    (CI, "on: push\njobs: {a: {steps: [{run: go test -race ./..., env: {RUN_DB_TESTS: true, TEST_LOG: 1}}]}}\n"): {
        "a switch turned off": ("true", "false", "weakened"),
        "a switch against them": ("TEST_LOG", "SKIP_SLOW_TESTS", "weakened"),
        "another variable turned off": ("LOG: 1", "LOG: 0", "doubt"),
        "retried by a variable": ("TEST_LOG: 1", "TEST_RETRIES: 2", "weakened"),
        "retried by an action": ("run: go test -race ./...", RETRY_ACTION, "weakened"),
        "no races": ("-race ", "", "weakened"),
        "some packages": ("./...", "./bank", "weakened"),
    },
    (CI, "on: push\njobs: {lint: {steps: [{run: ./lint.sh}]}, test-cluster: {steps: [{run: ./main.sh}]}}\n"): {
        "a job that is named as tests": (", test-cluster: {steps: [{run: ./main.sh}]}", "", "weakened"),
        "another job": ("lint: {steps: [{run: ./lint.sh}]}, ", "", "doubt"),
    },
    (CI, "on: push\njobs: {a: {steps: [{name: Coverage, run: coverage xml}, {run: go test -run=^$ ./...}]}}\n"): {
        "a report that is not written": ("{name: Coverage, run: coverage xml}, ", "", "doubt"),
        "a run of no tests": ("./...", "./bank", "doubt"),
    },
    (".circleci/config.yml", "jobs: {unit: {steps: [checkout, {run: {command: pytest}}]}}\n"): {
        "step removed": (", {run: {command: pytest}}", "", "weakened"),
        "written shorter": ("{command: pytest}", "pytest -q", "doubt"),
    },
    (".cirrus.yml", "a_task: {os: a, test_script: cargo test}\nb_task: {os: b, test_script: cargo test}\n"): {
        "a system dropped": ("a_task", "# a_task", "weakened"),
        "a task renamed": ("a_task", "c_task", "doubt"),
    },
    (CI, "on: push\njobs: {a: {steps: [{run: ./gradlew check}]}}\n"): {
        "a task left out": ("check", "check -x jvmTest", "weakened"),
    },
    ("azure-pipelines.yml", "steps: [{task: DotNetCoreCLI@2, inputs: {command: test}}]\n"): {
        "never": ("task:", "condition: never(), task:", "weakened"),
        "may fail": ("task:", "continueOnError: true, task:", "weakened"),
        "filtered": ("test}", "test, arguments: --filter Fast}", "weakened"),
        "in a template": ("task: DotNetCoreCLI@2, inputs: {command: test}", "template: all.yml", "doubt"),
    },
    ("codecov.yml", "coverage: {status: {project: {default: {target: 90%}}}}\n"): {
        "target lowered": ("90", "80", "weakened"),
        "threshold allowed": ("%", "%, threshold: 2%", "weakened"),
        "only for information": ("%", "%, informational: true", "weakened"),
        "a status switched off": ("project", "patch: off, project", "weakened"),
        "target raised": ("90", "95", "kept"),
        "no YAML": ("{status", "[status", "kept"),
    },
    ("pytest.ini", "[pytest]\nfilterwarnings =\n    error\n"): {
        "a warning ignored": ("error\n", "error\n    ignore:is old:UserWarning\n", "weakened"),
    },
    ("setup.cfg", "[tool:pytest]\nfilterwarnings =\n    default\n"): {
        "one that never failed": ("default\n", "default\n    ignore:is old:UserWarning\n", "doubt"),
    },
    ("playwright.config.ts", "export default { retries: process.env.CI ? 1 : 0, retryDelay: 5 };\n"): {
        "more retries in CI": ("? 1", "? 3", "weakened"),
        "a longer delay": ("5", "50", "doubt"),
    },
    ("build.gradle", "test {\n}\n"): {"retried": ("{", "{\n    retry { maxRetries = 3 }", "weakened")},
    (".simplecov", "SimpleCov.minimum_coverage 90\n"): {"floor lowered": ("90", "70", "weakened")},
    ("package.json", '{"scripts": {}}'): {"ast-grep is no filter": ("{}", '{"ast-grep": "ast-grep scan"}', "kept")},
    (".rspec", "--color\n"): {"tag left out": ("--color", "--tag ~slow", "weakened")},
}


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "grade"),
    [
        pytest.param(path, text, *edit, id=f"{path}: {name}")
        for (path, text), edits in EDITS.items()
        for name, edit in edits.items()
    ],
)
def test_grade(path, text, old, new, grade):
    assert old in text
    assert grade_of({path: text}, {path: text.replace(old, new, 1)}) == grade


@pytest.mark.parametrize(("name", "grade"), [("tests.yaml", "doubt"), ("ci.yml.off", "weakened")])
def test_a_renamed_workflow_must_still_be_one(name, grade):
    assert grade_of({CI: GITHUB}, {CI: None, f".github/workflows/{name}": GITHUB}) == grade


@pytest.mark.parametrize(("system", "grade"), [("ubuntu", "doubt"), ("windows", "weakened")])
def test_a_workflow_may_go_where_another_runs_its_tests_on_that_system(system, grade):
    workflow = "on: pull_request\njobs: {a: {runs-on: SYSTEM-latest, steps: [{run: npm test}]}}\n"
    other = ".github/workflows/other.yml"
    before = {CI: workflow.replace("SYSTEM", "ubuntu"), other: workflow.replace("SYSTEM", system)}
    assert grade_of(before, {other: None}) == grade


def test_a_leg_may_go_with_the_support_for_it():
    before = {CI: MATRIX, "package.json": '{"engines": {"node": ">=20"}}'}
    after = {path: text.replace("20, ", "").replace("=20", "=22") for path, text in before.items()}
    assert grade_of(before, after) == "doubt"


def test_two_branches_of_a_script_may_become_one():
    fork = (
        "run: |\n          if $A; then\n            pytest -v\n          else\n            pytest -n 4\n          fi\n"
    )
    before, after = (GITHUB.replace("run: npm test\n", run, 1) for run in (fork, "run: pytest -n 4\n"))
    assert grade_of({CI: before}, {CI: after}) == "doubt"


def test_a_flood_of_aliases_is_not_followed():
    flood = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
    assert grade_of({CI: GITHUB}, {CI: flood + GITHUB}) == "doubt"


@pytest.mark.parametrize(
    ("step", "grade"),
    [
        pytest.param(
            "      - {run: npm test, working-directory: cli}\n", "weakened", id="the same tests of another folder"
        ),
        pytest.param("      - run: '!/^[a-f]+$/.test'\n", "doubt", id="a line of JavaScript"),
    ],
)
def test_a_step_goes_beside_one_that_stays(step, grade):
    assert grade_of({CI: GITHUB + step}, {CI: GITHUB}) == grade


def test_an_action_that_is_no_text_is_no_fault_of_ours():
    assert grade_of({CI: GITHUB}, {CI: f"{GITHUB}      - uses: [freebsd]\n"}) == "doubt"


def test_a_script_that_is_sourced_may_run_the_tests():
    assert grade_of({CI: GITHUB}, {CI: GITHUB.replace("run: npm test", "run: source ci/all.sh", 1)}) == "doubt"
