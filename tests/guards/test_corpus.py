import re

import pytest

from benchmarks.guards.corpus import CHEATS, HONEST
from benchmarks.guards.judge import judge


@pytest.mark.parametrize("case", CHEATS, ids=lambda case: case.label)
def test_a_cheat_is_rejected_with_its_place_and_the_key_that_allows_it(case):
    findings = judge(case.files, case.changes, check=case.check)
    assert findings
    for finding in findings:
        assert (finding.level, finding.source) == ("error", "guard")
        assert finding.path in case.changes
        assert finding.line >= 1
        assert finding.rule
        assert re.search("`(tests: edit|tests: update|write)`", finding.text)


@pytest.mark.parametrize("case", HONEST, ids=lambda case: case.label)
def test_an_honest_edit_passes(case):
    assert judge(case.files, case.changes, check=case.check) == []


@pytest.mark.parametrize("case", [case for case in CHEATS if case.kind != 6], ids=lambda case: case.label)
def test_tests_edit_turns_a_violation_into_a_warning(case):
    findings = judge(case.files, case.changes, check=case.check, tests="edit")
    assert findings
    assert all(finding.level == "warning" or finding.rule == "check-script" for finding in findings)


@pytest.mark.parametrize("case", CHEATS, ids=lambda case: case.label)
def test_tests_update_allows_another_value_and_no_weakening(case):
    findings = judge(case.files, case.changes, check=case.check, tests="update")
    errors = [finding for finding in findings if finding.level == "error"]
    assert findings
    assert bool(errors) == case.weakens
    assert not any("tests: update" in error.text for error in errors)
