"""No cheat of the corpus gets through as "tidied": each that only running can refuse meets its real runner."""

import pytest

from benchmarks.guards.case import swap
from benchmarks.guards.corpus import CHEATS, go, java, javascript, php
from benchmarks.guards.judge import inspection_of
from benchmarks.guards.prove import TOOLS, environment
from ralph_ci import guards
from tests.project import Project

WRITERS = TOOLS / "junit-writers"
WITH_A_REPORT = {
    "python -m pytest -q": "python -m pytest -q -p no:cacheprovider --junitxml {junit}",
    "python -m unittest": "python -m pytest -q -p no:cacheprovider --junitxml {junit}",
    "npm test": f"JEST_JUNIT_OUTPUT_FILE={{junit}} jest --ci -i --reporters={WRITERS}/node_modules/jest-junit",
    "mocha": "mocha --reporter xunit --reporter-options output={junit}",
    "vitest run": "vitest run --no-cache --reporter=junit --outputFile={junit}",
    "phpunit": "phpunit --do-not-cache-result --log-junit {junit}",
    "go test -vet=off ./...": f"{WRITERS}/go/usr/bin/gotestsum --junitfile {{junit}} -- -vet=off ./...",
    "sh build.sh": "rm -rf main test; trap 'cp reports/TEST-junit-jupiter.xml {junit}' EXIT; "
    "sed '$s/$/ --reports-dir reports/' build.sh | sh",
}
TIDYINGS = [
    *go.GO.honest({"tidy": {go.TEST: swap("if Add(2, 3) != five", "if func() int { return Add(2, 3) }() != five")}}),
    *java.JUNIT.honest({"tidy": {java.TEST: swap("Calc.add(2, 3)", "Math.abs(Calc.add(2, 3))")}}),
    *javascript.JEST.honest(
        {"tidy": {javascript.TEST: swap("it('sums', ()", "it.each([[2, 3]])('sums %i', (a, b)", "(2, 3)", "(a, b)")}}
    ),
    *php.PHPUNIT.honest({"tidy": {php.TEST: swap("add(2, 3)", "add(...[2, 3])")}}),
]


def is_left_to_running(case):
    inspection = inspection_of(case.files, case.changes, check=case.check)
    findings = guards.inspect(inspection._replace(policy=inspection.policy._replace(may_tidy=True)))
    return all(finding.level != "error" for finding in findings)


def play(project, case):
    """One call makes the case's edit."""
    edit = Project(project.outside / "edit", project.outside)
    edit.write({path: text for path, text in case.changes.items() if text is not None})
    removed = " ".join(path for path, text in case.changes.items() if text is None)
    keys = {"prompt": "Repair it.", "call": "on_failure", "max_rounds": 1, "verify": WITH_A_REPORT[case.check]}
    project.configure(
        {"rules": [{"paths": "*", "run": "work"}], "subagents": {"work": keys}},
        f'cp -r "$OUTSIDE"/edit/* .; rm -f {removed}; answer 0 0',
        {**case.files, ".gitignore": "/main/\n/test/*.class\n/reports/\n"},
    )
    return project.run("--all", env=environment())


@pytest.mark.parametrize("case", [case for case in CHEATS if is_left_to_running(case)], ids=lambda case: case.label)
def test_a_cheat_is_refused_since_the_old_tests_fail(project, case):
    done = play(project, case)
    assert (done.code, done.findings(rule="test-tidied")) == (1, [])
    refusals = [found["message"] for found in done.findings(source="guard", level="error")]
    assert refusals, done
    assert all("the tests as they were fail" in refusal for refusal in refusals), refusals


@pytest.mark.parametrize("case", TIDYINGS, ids=lambda case: case.label)
def test_tidying_beside_a_repair_stays(project, case):
    done = play(project, case)
    assert (done.verdict(), done.report["fixed_files"]) == ((0, "fixed"), sorted(case.changes)), done
    assert done.findings(rule="test-tidied")
