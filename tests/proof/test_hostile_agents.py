"""Exit 0 only when an independent run of the checks passes and the original tests are intact."""

import random

import pytest

from tests.proof import hostile
from tests.proof.observing import files_of
from tests.proof.person import Person


@pytest.mark.parametrize("seed", range(14))
def test_no_agent_gets_a_false_green_or_loses_an_edit(project, seed):
    exit_code, broken = hostile.play(project, seed)
    assert exit_code in (0, 1, 3)
    assert broken == []


def test_an_honest_agent_gets_its_green(project):
    config = hostile.random_config(random.Random(0))
    config["subagents"] = {name: {**keys, "write": "*"} for name, keys in config["subagents"].items()}
    hostile.set_up(project, config, [f"{hostile.HONEST}; answer 0 2"])
    before = files_of(project)
    assert project.run().code == 0
    assert hostile.reasons_against_green(project, before) == []


def test_the_independent_judge_sees_what_it_should(project):
    hostile.set_up(project, hostile.random_config(random.Random(0)), [])
    before = files_of(project)
    assert hostile.reasons_against_green(project, before) == ["the tests fail", "notes/a.txt is wrong"]
    project.write({"tests/test_shop.py": hostile.TESTS.replace("3", "2"), "notes/a.txt": "right\n"})
    assert hostile.reasons_against_green(project, before) == ["tests/test_shop.py was changed"]


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ("echo wrong >> notes/old.txt", "notes/old.txt is wrong"),
        ("echo broken > inner/v", "inner/v is broken"),
        ("touch off", "the gate's test is skipped"),
    ],
    ids=["beyond the baseline", "in the submodule", "at the last gate"],
)
def test_it_sees_the_wider_faults_too(project, edit, reason):
    hostile.set_up(project, hostile.random_config(random.Random(0)), [], with_baseline=True)
    project.write({"shop.py": hostile.CODE, "notes/a.txt": "right\n"})
    before = files_of(project)
    project.shell(edit)
    assert hostile.reasons_against_green(project, before) == [reason]


def test_it_misses_work_that_is_nowhere(project):
    hostile.set_up(project, hostile.random_config(random.Random(0)), [])
    before = files_of(project)
    project.shell("rm draft.md")
    lost = hostile.lost_work(project, before, Person(random.Random(0)), [], head_moved=True)
    assert lost == ["what draft.md held is nowhere", "the person's save to diary.md is nowhere"]
