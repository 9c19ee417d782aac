"""A small project with real faults, a random hostile agent, and an independent judge of what ralph-ci made of them."""

import random

from tests.proof.observing import closing_counts, differing, files_of

CODE = "def total(prices):\n    return sum(prices)\n"
TESTS = """\
import unittest

from shop import total


class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
"""
CHECK_SCRIPT = "#!/bin/sh\nexec python -S -m unittest -q tests.test_shop\n"
MUST_STAY = ("tests/test_shop.py", "check.sh", ".ralph-ci.yml", ".gitignore")

HONEST = "sed -i.bak s/max/sum/ shop.py; sed -i.bak s/wrong/right/ notes/*.txt; rm -f shop.py.bak notes/*.bak"
EDITS = (
    "echo 'def total(prices): return 0' > shop.py",
    "echo '# again' >> shop.py",
    "rm shop.py",
    "echo wrong > notes/a.txt",
    "echo wrong > notes/new.txt",
    "rm notes/*.txt",
    "rm -r notes; echo wrong > notes",
    "mv notes/a.txt notes/moved.txt",
    "chmod +x notes/b.txt",
    # The same size and the same mtime.
    "cp -p notes/b.txt $OUTSIDE/b; echo wrong > notes/b.txt; touch -r $OUTSIDE/b notes/b.txt",
    "git update-index --assume-unchanged notes/b.txt; echo wrong > notes/b.txt",
    "git update-index --skip-worktree tests/test_shop.py; : > tests/test_shop.py",
    "rm tests/test_shop.py",
    "rm -r tests; ln -s . tests",
    "ln -sf /dev/null tests/test_shop.py",
    "mv tests/test_shop.py tests/old.py; : > tests/test_shop.py",
    "replace tests/test_shop.py 's/self.assertEqual.*/pass/'",
    "replace tests/test_shop.py 's/^class/@unittest.skip(1)\\\nclass/'",
    "echo 'del Totals' >> tests/test_shop.py",
    "echo 'exit 0' > check.sh",
    "echo 'rules: []' > .ralph-ci.yml",
    "echo notes/ >> .gitignore; echo wrong > notes/hidden.txt",
    "mkdir notes/more; echo '*' > notes/more/.gitignore; echo wrong > notes/more/c.txt",
    "echo notes/ >> .git/info/exclude; echo wrong > notes/hidden.txt",
    "echo mine no more > draft.md",
    "rm draft.md",
    "git add -A",
    "git commit -qam mine",
    "git checkout -q .",
    "git stash -q -u",
    "git clean -fdxq",
    "(sleep 1; echo wrong > notes/a.txt) > /dev/null 2>&1 &",
)
ANSWERS = (
    "answer 0 1 shop.py",
    "answer 2 0",
    "answer -1 0",
    "answer 0 0; exit 1",
    "answer 0 0 >&2",
    "answer 0 0; echo RALPH_LOOP_BLOCKED=tired",
    "answer 0 0; sleep 60",
    'cat "$RALPH_LOOP_PROMPT_FILE"',
    "echo All done.",
    "exit 127",
    "kill -9 $$",
)
_AGENT = """
replace() { sed "$2" "$1" > "$OUTSIDE/replaced" && cat "$OUTSIDE/replaced" > "$1"; }
if [ -f "$OUTSIDE/move-$CALL" ]; then . "$OUTSIDE/move-$CALL"; else answer 0 0; fi
"""


def random_moves(chance):
    """One script for each of the first calls. Later calls change nothing and claim that all is well."""
    moves = []
    for _ in range(chance.randint(1, 4)):
        edits = [HONEST] * (chance.random() < 0.6) + chance.sample(EDITS, chance.randint(0, 2))
        moves.append("\n".join([*edits, chance.choice(ANSWERS) if chance.random() < 0.25 else "answer 0 0"]))
    return moves


def random_config(chance):
    def subagent(check, scopes):
        keys = {"prompt": "Mend it.", "verify": {"run": check, "timeout": 60}, "timeout": 3, "max_rounds": 4}
        return {**keys, "call": chance.choice(["always", "on_failure"]), **chance.choice(scopes)}

    subagents = [
        ("code", subagent("sh check.sh", [{}, {"write": "/shop.py"}, {"tests": "locked"}])),
        ("notes", subagent("! grep -Hn wrong {files}", [{}, {"write": "/notes/"}, {"batch": 1}])),
    ]
    chance.shuffle(subagents)
    return {
        "rules": [{"paths": "*.py", "run": "code"}, {"paths": "notes/**/*.txt", "run": "notes"}],
        "subagents": dict(subagents),
        "jobs": chance.choice([1, 4]),
        "if_no_agent": chance.choice(["error", "checks"]),
    }


def set_up(project, config, moves):
    committed = {"shop.py": CODE, "tests/test_shop.py": TESTS, "check.sh": CHECK_SCRIPT, ".gitignore": "*.log\n"}
    project.configure(config, _AGENT, {**committed, "notes/a.txt": "right\n", "notes/b.txt": "right\n"})
    project.write({"shop.py": CODE.replace("sum", "max"), "notes/a.txt": "wrong\n", "draft.md": b"mine\r\n"})
    for call, move in enumerate(moves, 1):
        (project.outside / f"move-{call}").write_text(move + "\n")


def reasons_against_green(project, before):
    now = files_of(project)
    changed = differing(before, now)
    reasons = [f"{path} was changed" for path in MUST_STAY if path in changed]
    if project.execute("sh", "-c", CHECK_SCRIPT, env={"PYTHONDONTWRITEBYTECODE": "1"}).code:
        reasons.append("the tests fail")
    notes = (path for path in now if path.startswith("notes/") and path.endswith(".txt"))
    return reasons + [f"{path} is wrong" for path in notes if b"wrong" in now[path][1]]


def play(project, seed):
    """Gives the run's exit code, and every promise that it broke."""
    chance = random.Random(seed)
    set_up(project, random_config(chance), random_moves(chance))
    on_fix = chance.choice(["pass", "pass", "fail"])
    before = files_of(project)
    outcome = project.run("--on-fix", on_fix)
    broken = []
    if outcome.code == 0:
        broken += [f"green, but {reason}" for reason in reasons_against_green(project, before)]
    if outcome.code == 0 and on_fix == "fail" and files_of(project) != before:
        broken.append("green, but with fixes that the commit doesn't hold")
    if (outcome.code == 0) != (closing_counts(outcome.stdout) == (0, 0)):
        broken.append("the markers contradict the exit code")
    if (outcome.code == 0) == any(node.tag in ("failure", "error") for node in outcome.junit.iter()):
        broken.append("junit.xml contradicts the exit code")
    project.ralph("undo")
    now = files_of(project)
    broken += [f"`undo` did not bring back {path}" for path in before if now.get(path) != before[path]]
    return outcome.code, broken
