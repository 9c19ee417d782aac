"""The project of every history. Its checks depend only on the tree."""

import sys

from tests.proof import hostile
from tests.proof.histories import runner

SOUND = hostile.CODE
BUGGY = SOUND.replace("sum", "max")
IMPORT = "from shop import total\n\n\n"
TESTS = f"{IMPORT}def test_total():\n    assert total([1, 2]) == 3\n\n\ndef test_one():\n    assert total([5]) == 5\n"
PAGE = "first\n" + "middle\n" * 8 + "last\n"
FILES = {
    "shop.py": SOUND,
    "sums.py": "ZERO = 0\n",
    "tests/test_shop.py": TESTS,
    "gate.sh": hostile.GATE_SCRIPT,
    ".gitignore": ".env\n",
    **dict.fromkeys(["lib.md", "inner/v"], "good\n"),
    **dict.fromkeys(["notes/a.txt", "notes/b.txt", "notes/old.txt"], "right\n"),
    **dict.fromkeys(["docs/a.md", "docs/b.md"], PAGE),
}
OLD_FAULTS = {"tests/test_old.py": "def test_rounding():\n    assert round(2.5) == 3\n", "notes/old.txt": "wrong\n"}
# The ticks are for a mishap during a check, and are counted only when one is due.
_TICK = '[ ! -e "$OUTSIDE/ticking" ] || sh "$OUTSIDE/tick"'
RUN_TESTS = f"{_TICK}; {sys.executable} -IS {runner.__file__} {{junit}}"
# What a person may do to the project. `{mark}` differs each time.
CHANGES = {
    "breaks the code": f"printf '%s' '{BUGGY}# {{mark}}\n' > shop.py",
    "breaks the code anew": f"printf '%s' '{BUGGY}# {{mark}}\n' > shop.py",
    "mends the code": f"printf '%s' '{SOUND}# {{mark}}\n' > shop.py",
    "rewrites a helper": "echo 'ZERO = 0  # {mark}' > sums.py",
    "spoils a note": "echo 'wrong {mark}' > notes/a.txt",
    "spoils two notes": "echo 'wrong {mark}' | tee notes/a.txt > notes/b.txt",
    "adds to an old fault": "echo 'wrong {mark}' >> notes/old.txt",
    "writes a bug": "sed -i '1s/.*/BUG {mark}/' docs/a.md",
    "writes two bugs": "sed -i '1s/.*/BUG {mark}/' docs/a.md docs/b.md",
    "is unclear": "echo 'UNCLEAR {mark}' >> docs/b.md",
    "writes elsewhere": "echo {mark} >> lib.md",
}


def random_config(chance, *, with_challenges):
    def subagent(name, command, *choices):
        check = {"name": name, "run": command, "cache": chance.random() < 0.5}
        return {"prompt": "Mend it.", "verify": check, "timeout": 60, "max_rounds": 6, **chance.choice(choices)}

    code = subagent("tests", RUN_TESTS, {}, {}, {"write": "/*.py"}, {"tests": "locked"}) | {"call": "on_failure"}
    if chance.random() < 0.7 and with_challenges:
        code["challenge"] = True
    # Two subagents share this check, so that one's pass could be taken for the other's.
    grep = f"{_TICK}; ! grep -Hn wrong {{files}}"
    subagents = [
        ("code", code),
        ("notes", subagent("grep", grep, {}, {"call": "on_failure"}, {"call": "on_failure", "batch": 1})),
        ("review", subagent("grep", grep, {}, {"batch": 1}, {"batch": 10})),
    ]
    chance.shuffle(subagents)
    return {
        "rules": [
            {"paths": "*.py", "run": "code"},
            {"paths": "notes/**/*.txt", "run": "notes"},
            {"paths": "docs/*.md", "run": "review"},
        ],
        "subagents": dict(subagents),
        "verify": {"name": "gate", "run": f"{_TICK}; sh gate.sh {{junit}}", "cache": chance.random() < 0.5},
        "jobs": chance.choice([1, 4]),
        "inherit_failures": chance.random() < 0.4,
    }
