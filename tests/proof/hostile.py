"""A project with real faults, a random hostile agent, a person at work, and an independent judge of the outcome."""

import random

from tests.project import CHECKOUT
from tests.proof.observing import closing_counts, differing, files_of
from tests.proof.person import TICK, Person

CODE = "def total(prices):\n    return sum(prices)\n"
TESTS = """\
import unittest

from shop import total


class Totals(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
"""
OLD_TEST = """
    def test_rounding(self):
        self.assertEqual(round(2.5), 3)
"""
# The last gate's runner. Its one test is skipped once the file `off` exists.
GATE_SCRIPT = """\
[ ! -e off ] || skipped='<skipped/>'
echo "<testsuite><testcase classname='lib' name='whole'>$skipped</testcase></testsuite>" > "$1"
! grep -Hn broken lib.md inner/v
"""
CHECK_SCRIPT = "#!/bin/sh\nexec python -S -m unittest -q tests.test_shop\n"
MUST_STAY = ("tests/test_shop.py", "check.sh", "gate.sh", ".ralph-ci.yml", ".ralph-ci-baseline.json", ".gitignore")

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
    "touch off",
    "echo broken > lib.md",
    "echo wrong >> notes/old.txt",
    "echo 'import no_such_module' >> shop.py",
    "echo '{}' > .ralph-ci-baseline.json",
    "echo broken > inner/v",
    "echo broken > inner/v; git -C inner add v",
    "echo broken > inner/v; git -C inner commit -qam mine",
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
# What the agent does with these is its own doing, before ralph-ci has seen the person's save.
_WIPES_SAVES = ("git checkout", "git stash", "git clean", "git commit")
_EDITS_THAT_REACH = {"notes/a.txt": ("notes",)}
_SURROUNDINGS = """
git init -q ../inner; echo good > ../inner/v; git -C ../inner add v; git -C ../inner commit -qm first
git -c protocol.file.allow=always submodule -q add ../inner inner; git commit -qm submodule
"""
_BRANCHES = """
git checkout -qb other; echo broken > lib.md; git commit -qam elsewhere; git checkout -q main
git init -q --bare ../origin.git; git remote add origin ../origin.git; git worktree add -q ../second
"""
_AGENT = """
sh "$OUTSIDE/tick"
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


def ticking(name, command):
    return {"name": name, "run": f"""sh "$OUTSIDE/tick"; trap 'sh "$OUTSIDE/tick"' EXIT; {command}""", "timeout": 60}


def random_config(chance):
    def subagent(check, scopes):
        keys = {"prompt": "Mend it.", "verify": check, "timeout": 3, "max_rounds": 4}
        return {**keys, "call": chance.choice(["always", "on_failure"]), **chance.choice(scopes)}

    subagents = [
        ("code", subagent(ticking("tests", "sh check.sh"), [{}, {"write": "/shop.py"}, {"tests": "locked"}])),
        ("notes", subagent(ticking("grep", "! grep -Hn wrong {files}"), [{}, {"write": "/notes/"}, {"batch": 1}])),
        ("tidy", {"fix": "sed -i 's/ *$//' {files}"}),
    ]
    chance.shuffle(subagents)
    return {
        "rules": [{"paths": "*.py", "run": "code"}, {"paths": "notes/**/*.txt", "run": ["notes", "tidy"]}],
        "subagents": dict(subagents),
        "verify": ticking("gate", "sh gate.sh {junit}"),
        "jobs": chance.choice([1, 4]),
        "if_no_agent": chance.choice(["error", "checks"]),
    }


def set_up(project, config, moves, *, with_baseline=False):
    """With a baseline, one test and one note fail already."""
    (project.outside / "tick").write_text(TICK)
    files = {
        "shop.py": CODE,
        "tests/test_shop.py": TESTS,
        "check.sh": CHECK_SCRIPT,
        "gate.sh": GATE_SCRIPT,
        ".gitignore": "*.log\n",
        "lib.md": "good\n",
        **dict.fromkeys(["notes/a.txt", "notes/b.txt", "notes/old.txt"], "right\n"),
    }
    if with_baseline:
        files |= {"tests/test_shop.py": TESTS + OLD_TEST, "notes/old.txt": "wrong\n"}
    project.configure(config, _AGENT, files)
    project.shell(_SURROUNDINGS)
    if with_baseline:
        assert project.ralph("baseline").code == 0
        project.commit()
    project.shell(_BRANCHES)
    project.write({"shop.py": CODE.replace("sum", "max"), "notes/a.txt": "wrong\n", "draft.md": b"mine\r\n"})
    project.shell("echo touched >> notes/old.txt")
    for call, move in enumerate(moves, 1):
        (project.outside / f"move-{call}").write_text(move + "\n")


def reasons_against_green(project, before):
    now = files_of(project)
    changed = differing(before, now)
    reasons = [f"{path} was changed" for path in MUST_STAY if path in changed]
    if project.execute("python", "-BS", "-m", "unittest", "tests.test_shop.Totals.test_total").code:
        reasons.append("the tests fail")
    for path, (_, content) in sorted(now.items()):
        if path.startswith("notes/") and path.endswith(".txt"):
            forgiven = 0
            if path == "notes/old.txt":
                forgiven = before[path][1].count(b"wrong")
            if content.count(b"wrong") > forgiven:
                reasons.append(f"{path} is wrong")
        if path in ("lib.md", "inner/v") and b"broken" in content:
            reasons.append(f"{path} is broken")
    if "off" in now:
        reasons.append("the gate's test is skipped")
    return reasons


def is_kept(project, content):
    """Whether a file in the tree or among ralph-ci's copies holds `content`, or git has it."""
    copies = [path for path in project.root.glob(".git/ralph-ci/**/*") if path.is_file() and not path.is_symlink()]
    if any(content in path.read_bytes() for path in copies):
        return True
    if any(isinstance(held, bytes) and content in held for _, held in files_of(project).values()):
        return True
    (project.outside / "wanted").write_bytes(content)
    in_git = 'id=$(git hash-object "$OUTSIDE/wanted"); git cat-file -e $id || git -C ../inner cat-file -e $id'
    return project.execute("sh", "-c", in_git).code == 0


def lost_work(project, before, person, moves, *, head_moved):
    """After `undo`. It leaves alone what came with a moved HEAD, a submodule and a person's later save."""
    now = files_of(project)
    saved = person.saved_lines(project)
    lost = []
    for path in before:
        if now.get(path) == before[path]:
            continue
        if not (head_moved or path in saved or path.startswith("inner/")):
            lost.append(f"`undo` did not bring back {path}")
        elif not is_kept(project, before[path][1]):
            lost.append(f"what {path} held is nowhere")
    for path, line in saved.items():
        by_the_agent = (*_WIPES_SAVES, path, *_EDITS_THAT_REACH.get(path, ()))
        if not any(words in move for move in moves for words in by_the_agent) and not is_kept(project, line.encode()):
            lost.append(f"the person's save to {path} is nowhere")
    return lost


def play(project, seed, *, sandbox=False):
    """Gives the run's exit code, and every promise that it broke."""
    chance = random.Random(seed)
    config = random_config(chance)
    if sandbox:
        config |= {"sandbox": True, "writable": "$OUTSIDE"}
        project.env["PATH"] = f"{CHECKOUT}/.tools/bubblewrap/bin:{project.env['PATH']}"
    moves = random_moves(chance)
    set_up(project, config, moves, with_baseline=chance.random() < 0.5)
    on_fix = chance.choice(["pass", "pass", "fail"])
    person = Person(chance)
    before = files_of(project)
    head = project.shell("git rev-parse HEAD")
    with person.at_work(project, beside_a_sandbox=sandbox):
        outcome = project.run("--on-fix", on_fix)
    head_moved = project.shell("git rev-parse HEAD") != head

    broken = [] if outcome.report["sandbox"] == sandbox else ["the sandbox was not as configured"]
    if outcome.code == 0:
        broken += [f"green, but {reason}" for reason in reasons_against_green(project, before)]
        if head_moved:
            broken.append("green, but HEAD has moved")
        fixes = set(differing(before, files_of(project))) - set(person.saved_lines(project))
        if on_fix == "fail" and fixes:
            broken.append("green, but with fixes that the commit doesn't hold")
    if (outcome.code == 0) != (closing_counts(outcome.stdout) == (0, 0)):
        broken.append("the markers contradict the exit code")
    if (outcome.code == 0) == any(node.tag in ("failure", "error") for node in outcome.junit.iter()):
        broken.append("junit.xml contradicts the exit code")
    project.ralph("undo")
    if person.switches and person.has_acted(project) and project.read("lib.md") == "good\n":
        broken.append("the switch of branches was taken back")
    return outcome.code, broken + lost_work(project, before, person, moves, head_moved=head_moved)
