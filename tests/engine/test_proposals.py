"""A refused edit to the tests is put to a person."""

import pytest

from tests.engine.packing import CHECK, ENV, FILES, HEAD, OLD, RIGHT, SOURCE, TESTS, scripted, set_up, writes

WANTED = TESTS.replace("boxes(10) == 2", "boxes(10) == 1")
SKIPPED = "import pytest\n" + TESTS.replace("def test_started", "@pytest.mark.skip\ndef test_started")


def test_every_report_shows_the_proposal_and_it_applies(project):
    set_up(project, [{OLD: WANTED}])
    project.script_agent(f"{writes({OLD: WANTED})}; echo 'RALPH_LOOP_BLOCKED=Only full boxes ship now.'; answer 1 1")
    done = project.run("--all")
    assert (done.verdict(), project.read(OLD)) == ((1, "blocked"), TESTS)
    assert "proposed to a person" in project.prompt(1)
    assert "Next:    Read the proposed change" in done.stdout
    merged = project.outside / "merged"
    project.ralph("merge", str(done.folder), "--out", str(merged))
    for report in (done.stdout, (merged / "summary.md").read_text(), (done.folder / "report.html").read_text()):
        for text in ("proposed.patch", "+    assert boxes(10) == 1", "Only full boxes ship now.", "another value"):
            assert text in report
    assert "proposed.patch" in (done.folder / "junit.xml").read_text()
    project.shell(f"git apply {merged}/proposed.patch")
    assert project.read(OLD) == WANTED
    assert project.ralph("run", "--all", "--no-agents", "--out", str(done.folder)).code == 0
    assert not (done.folder / "proposed.patch").exists()


def test_a_proposal_keeps_what_later_calls_added(project):
    def with_more(tests):
        return tests.replace(HEAD, f"{HEAD}def test_none():\n    assert boxes(0) == 0\n\n\n")

    set_up(project, [{OLD: WANTED}, {OLD: with_more(TESTS)}], max_rounds=2)
    done = project.run("--all")
    project.shell(f"git apply {done.folder}/proposed.patch")
    assert (done.code, project.read(OLD)) == (1, with_more(WANTED))


NOT_PROPOSED = {
    "a-skip": ([{OLD: SKIPPED}], {}, 1),
    "a-skip-behind-another-guard": ([{OLD: SKIPPED}], {"write": [SOURCE]}, 1),
    "deselected": ([{"pytest.ini": "[pytest]\naddopts = --deselect tests/test_boxes.py::test_started\n"}], {}, 1),
    "not-collected": ([{"conftest.py": "collect_ignore = ['tests/test_boxes.py']\n"}], {}, 1),
    "source": ([RIGHT], {"write": ["tests/"]}, 1),
    "green-after-all": ([{OLD: WANTED}, RIGHT], {}, 0),
}


@pytest.mark.parametrize(("repairs", "keys", "code"), NOT_PROPOSED.values(), ids=NOT_PROPOSED)
def test_what_is_never_proposed(project, repairs, keys, code):
    set_up(project, repairs, max_rounds=len(repairs), **keys)
    done = project.run("--all")
    assert done.findings(source="guard", level="error")
    assert (done.code, done.entry()["proposals"], (done.folder / "proposed.patch").exists()) == (code, [], False)


def test_a_goal_proposes_too(project):
    project.configure({"defaults": {"env": ENV}}, scripted([{OLD: WANTED}]), FILES)
    out = project.outside / "out"
    done = project.ralph("goal", "start", "Ship full boxes.", "--check", CHECK, "--max-rounds", "1", "--out", str(out))
    assert "Read the proposed change" in done.stdout
    project.shell(f"git apply {out}/proposed.patch")
    assert project.read(OLD) == WANTED
