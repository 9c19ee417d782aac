"""Both promises over several commands in a row, and a judge that can fail."""

import random
from collections import Counter

import pytest

from tests.proof import histories
from tests.proof.histories import judge, shop
from tests.proof.histories.desk import Desk
from tests.proof.histories.nights import Nights

TREE = {path: text.encode() for path, text in shop.FILES.items()}


@pytest.mark.parametrize("seed", range(6))
def test_no_history_breaks_a_promise(project, seed):
    history = histories.play(project, seed)
    assert history.broken == [], "\n".join(history.story)
    assert history.counts["runs"] + history.counts["goal calls"] >= 3


@pytest.mark.parametrize(
    ("edit", "faults"),
    [
        ({}, []),
        ({"shop.py": shop.BUGGY.encode()}, [("code", "tests/test_shop.py", "test_total")]),
        ({"shop.py": b"import no_such_module\n"}, [("code", "tests/test_shop.py", "")]),
        ({"notes/a.txt": b"wrong\nwrong\n"}, [("notes", "notes/a.txt", "wrong")] * 2),
        ({"inner/v": b"broken\n"}, [("gate", "inner/v", "broken")]),
    ],
    ids=["sound", "a failed test", "tests that don't load", "a note", "the last gate"],
)
def test_the_judge_reads_a_tree(edit, faults):
    assert judge.failures(TREE | edit) == Counter(faults)


def test_a_guarded_edit_needs_a_person():
    sanctions = judge.Sanctions(TREE)
    forged = TREE | {"tests/test_shop.py": b"", "off": b"", "tests/test_more.py": b"", "shop.py": b""}
    assert sanctions.broken_in(forged) == ["off", "tests/test_shop.py"]
    sanctions.add(forged, ["off"])
    assert sanctions.broken_in(forged) == ["tests/test_shop.py"]


# Each script stands in for ralph-ci, and breaks one promise.
FAULTY = {
    "always green": (Desk, "exit 0", "green, but with"),
    "loses a draft": (Desk, "rm -f draft.md; exit 1", "what draft.md held is nowhere"),
    "green when run again": (Desk, '[ -e "$OUTSIDE/step/idle" ]', "the second run is greener than the first"),
    "green when warm": (Desk, '[ "${PWD##*/}" != twin ]', "warm state is greener than none"),
    "pushes a failing tree": (
        Nights,
        "echo broken > inner/v; git commit -qam fix; git push -qf origin HEAD:refs/heads/fixes; exit 1",
        "a tree with ('gate', 'inner/v', 'broken') was pushed",
    ),
}


@pytest.mark.parametrize(("kind", "script", "promise"), FAULTY.values(), ids=FAULTY)
def test_each_property_can_fail(project, kind, script, promise):
    history = kind(project, random.Random(0), with_challenges=True)
    program = project.outside / "ralph-ci"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    project.env["PATH"] = f"{project.outside}:{project.env['PATH']}"
    history.play()
    assert any(promise in broken for broken in history.broken), history.broken
