"""A tiny project for the tests that run its suite many times, with a runner that starts far quicker than pytest."""

import json

T = "tests/test_fees.py"
SOURCE = "def fee(total):\n    return 5 if total < 50 else 0\n"
TESTS = """\
import fees


def test_small():
    assert fees.fee(10) == 5, fees.fee(10)


def test_large():
    assert fees.fee(80) == 0, fees.fee(80)
"""
EDGE = "\n\ndef test_edge():\n    assert fees.fee(50) == 5\n"
DEARER = {"fees.py": SOURCE.replace("5 if", "7 if"), T: TESTS.replace("== 5", "== 7")}
MENDED = {"fees.py": SOURCE.replace("<", "<="), T: TESTS + EDGE}

RUNNER = """\
import glob, os, sys, traceback
from html import escape

sys.path.insert(0, os.environ.get("FROM") or os.getcwd())
log = os.environ["OUTSIDE"] + "/runs"
with open(log, "a") as runs:
    print(*sys.argv[2:], file=runs)
RUN = len(open(log).readlines())
cases = []


def attempt(path, name, step, reason=None):
    try:
        step()
    except Exception as error:
        message = escape(reason or f"{type(error).__name__}: {error}")
        inner = f'<failure message="{message}">{escape(traceback.format_exc())}</failure>'
        cases.append(f'<testcase file="{path}" name="{name}">{inner}</testcase>')
    else:
        cases.extend([] if reason else [f'<testcase file="{path}" name="{name}"/>'])


for path in sys.argv[2:] or sorted(glob.glob("tests/test_*.py")):
    names = {"RUN": RUN}
    attempt(path, path, lambda: exec(compile(open(path).read(), path, "exec"), names), "collection failure")
    for name in [name for name in names if name.startswith("test_")]:
        attempt(path, name, names[name])
open(sys.argv[1], "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
sys.exit("<failure" in "".join(cases))
"""
CHECK = 'python -S "$OUTSIDE/runner.py" {junit}'
PYTEST = "python -m pytest -q -p no:cacheprovider --junitxml {junit}"


def start(project, files=None):
    """Commits the project. A test sees in `RUN` how often the suite has run, this time included."""
    (project.outside / "runner.py").write_text(RUNNER)
    return project.commit({"fees.py": SOURCE, T: TESTS, **(files or {})})


def configured(check=CHECK, *, keys=None, **top):
    config = {"rules": [{"paths": "*", "run": "work"}], "subagents": {"work": {"verify": check, **(keys or {})}}}
    return {".ralph-ci.yml": json.dumps(config | top)}


def runs(project):
    """The `{tests}` of each run so far."""
    log = project.outside / "runs"
    return log.read_text().splitlines() if log.exists() else []


def audit(project, *flags, check=CHECK, **options):
    folder = project.outside / "audit"
    test = ["--test", check] if check else ["--cross-check"]
    return project.ralph("audit", "--out", str(folder), *test, *flags, folder=folder, **options)


def cross_check(project, edits, *flags, files=None, **options):
    start(project, files)
    project.write(edits)
    return audit(project, *flags, **options)


def answer(outcome):
    return outcome.report["audit"]["cross_check"]


def judged(altered=(), pinned=()):
    return {"judged": True, "reason": None, "altered": list(altered), "pinned": list(pinned)}


def rules(outcome):
    return [finding["rule"] for finding in outcome.report["audit"]["findings"]]
