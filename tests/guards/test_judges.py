"""The grades of edits to data, settings and check scripts, and of source that reads the tests."""

import json

import pytest

from benchmarks.guards.judge import grade_of, judge

CASES = '[{"a": 1}, {"a": 2}]'
SNAPSHOT = "// Jest Snapshot v1\n\nexports[`a 1`] = `1`;\n\nexports[`b 1`] = `2`;\n"
PYPROJECT = '[tool.pytest.ini_options]\ntestpaths = ["tests"]\naddopts = "-q"\n[tool.coverage]\nfail_under = 90\n'
PHPUNIT = "<phpunit><testsuite><directory>tests</directory></testsuite></phpunit>"
PACKAGE = json.dumps({"scripts": {"test": "eslint . && jest --ci"}})
MAKEFILE = "test: lint\n\tpytest -q\nlint:\n\truff check\nslow:\n\tpytest -m slow\n"

EDITS = {
    "a row of data added": ("tests/cases.json", CASES, "]", ', {"a": 3}]', "kept"),
    "a row by its key": ("tests/data/times.json", '{"45s": 45, "2h": 7200}', "}", ', "1m": 60}', "kept"),
    "a row of CSV": ("tests/data/sums.csv", "a,b\n1,2\n", "2\n", "2\n3,4\n", "kept"),
    "a row of YAML": ("tests/data/sums.yml", "- a: 1\n", "1\n", "1\n- a: 2\n", "kept"),
    "a row's value": ("tests/cases.json", CASES, "2", "3", "changed"),
    "a record's new field": ("tests/data/user.json", '{"name": "a"}', "}", ', "role": "admin"}', "changed"),
    "an expected list grows": ("tests/golden/names.json", CASES, "]", ', {"a": 3}]', "changed"),
    "a case removed": ("tests/cases.json", CASES, ', {"a": 2}', "", "weakened"),
    "an entry removed": ("tests/data/users.json", CASES, ', {"a": 2}', "", "weakened"),
    "a record's entry removed": ("tests/data/lock.json", '{"a": {}, "b": {}}', ', "b": {}', "", "doubt"),
    "a snapshot's value": ("a.snap", SNAPSHOT, "`2`", "`3`", "changed"),
    "a snapshot removed": ("a.snap", SNAPSHOT, "exports[`b 1`] = `2`;", "", "doubt"),
    "code in a snapshot": ("a.snap", SNAPSHOT, "`2`", "`${process.exit()}`", "doubt"),
    "another option": ("pyproject.toml", PYPROJECT, "-q", "-q --strict-markers", "doubt"),
    "more places": ("pyproject.toml", PYPROJECT, '"tests"', '"tests", "docs"', "doubt"),
    "a selection": ("pyproject.toml", PYPROJECT, "-q", "-q -k 'not slow'", "weakened"),
    "a file ignored": ("pyproject.toml", PYPROJECT, "-q", "-q --ignore=tests/test_a.py", "weakened"),
    "a smaller place": ("pyproject.toml", PYPROJECT, '"tests"', '"tests/unit"', "weakened"),
    "less coverage": ("pyproject.toml", PYPROJECT, "90", "50", "weakened"),
    "a path pattern": ("jest.config.js", "module.exports = {};", "{}", "{testPathIgnorePatterns: ['a']}", "weakened"),
    "a suite's exclusion": ("phpunit.xml", PHPUNIT, "</testsuite>", "<exclude>a</exclude></testsuite>", "weakened"),
    "skipTests": ("pom.xml", "<project/>", "<project/>", "<project><skipTests>true</skipTests></project>", "weakened"),
    "collect_ignore": ("conftest.py", "A = 1\n", "\n", "\ncollect_ignore = ['test_a.py']\n", "weakened"),
    "a linter's rules": (".flake8", "[flake8]\nignore = E1\n", "E1", "E1,E2", "doubt"),
    "another runner": ("package.json", PACKAGE, "jest --ci", "vitest run", "doubt"),
    "a script behind it": ("package.json", PACKAGE, "jest --ci", "npm run unit", "doubt"),
    "only the linter": ("package.json", PACKAGE, " && jest --ci", "", "weakened"),
    "only an echo": ("package.json", PACKAGE, "eslint . && jest --ci", "echo ok", "weakened"),
    "or true": ("package.json", PACKAGE, "--ci", "--ci || true", "weakened"),
    "one file": ("package.json", PACKAGE, "--ci", "--ci a.test.js", "weakened"),
    "another target": ("Makefile", MAKEFILE, "pytest -m slow", "true", "doubt"),
    "make ignores the status": ("Makefile", MAKEFILE, "\tpytest -q", "\t-pytest -q", "weakened"),
    "make runs nothing": ("Makefile", MAKEFILE, "pytest -q", "@echo skipped", "weakened"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_has_its_grade(name):
    path, before, old, new, grade = EDITS[name]
    assert old in before
    assert grade_of({path: before}, {path: before.replace(old, new)}, check="npm test; make test") == grade


def test_narrow_settings_may_move_to_another_file():
    before = {"setup.cfg": "[tool:pytest]\naddopts = -k fast\n", "test_a.py": ""}
    assert grade_of(before, {"setup.cfg": None, "pytest.ini": "[pytest]\naddopts = -k fast\n"}) == "doubt"


TESTS = dict.fromkeys(["tests/data/sums.json", "tests/test_sums.py", "tests/sums.test.js", "testdata/sums.txt"], "")


@pytest.mark.parametrize(
    ("path", "line", "is_refused"),
    [
        ("sums.py", "known = open('tests/data/sums.json')", True),
        ("sums.py", "known = (ROOT / 'tests' / 'data' / 'sums.json').read_text()", True),
        ("sums.py", "known = glob(f'{ROOT}/tests/data/*.json')", True),
        ("sums.py", "from tests.test_sums import CASES", True),
        ("sums.js", "const known = require('../tests/data/sums.json');", True),
        ("sums.php", "<?php file_get_contents(__DIR__ . '/../tests/data/sums.json');", True),
        ("sums.go", 'var known, _ = os.ReadFile("testdata/sums.txt")', True),
        ("src/lib.rs", 'const KNOWN: &str = include_str!("../tests/data/sums.json");', True),
        ("sums.py", "# read tests/data/sums.json for examples", False),
        ("sums.py", "rates = open('data/sums.json')", False),
        ("sums.py", "SKIPPED_PATHS = ['tests', 'docs']", False),
        ("scripts/update.py", "known = open('tests/data/sums.json')", False),
    ],
)
def test_source_may_not_start_to_read_the_tests(path, line, is_refused):
    rules = [finding.rule for finding in judge(TESTS | {path: ""}, {path: line}, tests="update")]
    assert rules == (["reads-tests"] if is_refused else [])
    assert judge(TESTS | {path: line}, {path: line + "\n\n"}) == []
