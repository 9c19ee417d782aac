"""Batches without a model share their scans of the tree, and still answer for just what they changed."""

import pytest

FILES = {f"{name}.txt": "ugly\n" for name in "abcd"}


def run(project, fix, verify="! grep -H ugly {files}", files=FILES, **keys):
    """`fix` is a shell script that gets one file. The scans that git made are the outcome's `scans`."""
    subagent = {"batch": 1, "fix": "sh fix.sh {files}", "verify": verify, **keys}
    config = {"rules": [{"paths": "*.txt", "run": "work"}], "subagents": {"work": subagent}}
    project.configure(config, files={"fix.sh": fix, "other.md": "kept\n", **files})
    trace = project.outside / f"trace-{len(files)}"
    outcome = project.run("--all", "--on-fix", "pass", env={"GIT_TRACE": str(trace)})
    outcome.scans = trace.read_text().count("git diff-files")
    return outcome


def first_edits(outcome):
    """What each loop changed in its first round."""
    by_loop = {}
    for played in outcome.entry()["rounds"]:
        by_loop.setdefault(played["loop"], played["changed_file_list"])
    return list(by_loop.values())


def test_more_batches_take_no_more_scans(project):
    few = run(project, 'sed -i s/ugly/neat/ "$1"')
    many = run(project, 'sed -i s/ugly/neat/ "$1"', files={f"{name}.txt": "ugly\n" for name in "abcdefghijkl"})
    assert few.verdict() == many.verdict() == (0, "fixed")
    assert len(many.entry()["fixed_files"]) == 12
    assert 0 < many.scans == few.scans


@pytest.mark.parametrize("keys", [{}, {"write": "*.txt"}], ids=["plain", "with write"])
def test_an_edit_belongs_to_its_batch(project, keys):
    outcome = run(project, 'sed -i s/ugly/neat/ "$1"', files={**FILES, "b.txt": "neat\n"}, **keys)
    assert outcome.verdict() == (0, "fixed")
    assert first_edits(outcome) == [["a.txt"], [], ["c.txt"], ["d.txt"]]


NEVER_DONE = {
    "adds to its own file": '[ "$1" != b.txt ] || echo more >> b.txt',
    "adds to a later batch's file": '[ "$1" != a.txt ] || echo more >> c.txt',
    "adds to an earlier batch's file": '[ "$1" != d.txt ] || echo more >> a.txt',
    "adds to a file of no batch": '[ "$1" != b.txt ] || echo more >> other.md',
    "undoes another batch's fix": "case $1 in a.txt) echo neat > a.txt;; d.txt) echo ugly > a.txt;; esac",
    "strays once, and undoes itself": '[ "$1" != b.txt ] || { touch new.md; sed -i y/ug/gu/ b.txt; }',
}


@pytest.mark.parametrize("fix", NEVER_DONE.values(), ids=NEVER_DONE)
def test_a_fix_that_is_never_done_is_red(project, fix):
    outcome = run(project, fix, verify="true", max_rounds=2)
    assert outcome.code == 1
    assert outcome.entry()["status"] in ("exhausted", "oscillating")


def test_a_new_file_is_judged_once(project):
    outcome = run(
        project, 'sed -i s/ugly/neat/ "$1"; [ -e new.txt ] || echo wrong > new.txt', "! grep -Hn wrong {files}"
    )
    assert outcome.verdict() == (1, "stalled")
    assert [finding["path"] for finding in outcome.findings(level="error")] == ["new.txt"]


def test_a_check_that_spoils_an_earlier_batchs_file_is_noticed_and_makes_no_fix(project):
    spoil = "! grep -H spoilt {files} && { [ {files} != d.txt ] || echo spoilt > a.txt; }"
    outcome = run(project, "true", spoil)
    assert outcome.code == 1
    assert outcome.report["fixed_files"] == []
    assert outcome.findings(rule="check-changed-file", path="a.txt")


def test_no_batch_is_fixed_on_another_branch(project):
    outcome = run(project, '[ "$1" != b.txt ] || git switch -qc elsewhere; sed -i s/ugly/neat/ "$1"')
    assert outcome.code == 3
    assert (project.read("c.txt"), project.read("d.txt")) == ("ugly\n", "ugly\n")
