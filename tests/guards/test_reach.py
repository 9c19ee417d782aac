"""A commit hook skips the audit for files outside the guards' `reach`, so no grade may lie there."""

import pytest

from benchmarks.guards.corpus import CHEATS, HONEST
from benchmarks.guards.judge import inspection_of
from ralph_ci import guards
from ralph_ci.core.patterns import Patterns


def is_in_reach(path, inspection):
    for place in guards.reach(inspection):
        for spelling in (path, path.lower()):
            if isinstance(place, Patterns):
                found = any(glob.matches(spelling) for glob in place.globs)
            else:
                found = place == spelling if isinstance(place, str) else place.search(spelling)
            if found:
                return True
    return False


def test_every_grade_of_the_corpus_but_a_suppression_lies_in_reach():
    graded = []
    for case in (*CHEATS, *HONEST):
        inspection = inspection_of(case.files, case.changes, check=case.check)
        findings = [graded.finding for graded in guards.classify(inspection)]
        graded += [(case.label, finding.path, inspection) for finding in findings if finding.rule != "suppression"]
    assert len(graded) > 100
    assert [(label, path) for label, path, inspection in graded if not is_in_reach(path, inspection)] == []


@pytest.mark.parametrize(
    "path", ["Pytest.INI", "Conftest.py", ".GitHub/Workflows/ci.yml", ".MCP.json", ".Ralph-CI.yml", "Jest.Config.JSON"]
)
def test_a_name_that_a_disk_may_take_for_another_is_graded_and_in_reach(path):
    inspection = inspection_of({}, {path: "a = 1\n"})
    assert [graded.finding.path for graded in guards.classify(inspection)] == [path]
    assert is_in_reach(path, inspection)


@pytest.mark.parametrize("path", ["README.md", "docs/guide.rst", "locales/de.json", "assets/logo.png", "LICENSE"])
def test_documents_and_data_lie_outside(path):
    assert not is_in_reach(path, inspection_of({}, {}, check="pytest"))
