"""Whatever goes wrong under a cross-check, it gives a right answer or none, and leaves the work tree alone."""

import signal

import pytest

from tests import views
from tests.engine import fees
from tests.engine.fees import CHECK, DEARER, EDGE, MENDED, PYTEST, SOURCE, TESTS, T, answer, cross_check, judged, rules
from tests.project import RALPH_CI, wait_until

both_kinds = pytest.mark.parametrize("kind", ["bubblewrap", "copy"])
IDLE = {**MENDED, T: TESTS + EDGE.replace("50", "49")}


def not_judged(outcome, words):
    result = answer(outcome)
    assert (result["judged"], rules(outcome)[-1]) == (False, "not-cross-checked"), result
    assert words in result["reason"]
    assert "Alters no" not in outcome.stdout


def test_a_suite_that_hangs(project):
    hanging = {
        "fees.py": SOURCE.replace(
            "    return", "    while total == 50:\n        __import__('time').sleep(1)\n    return"
        )
    }
    config = fees.configured({"run": CHECK, "timeout": "3s"})
    outcome = cross_check(project, MENDED, "--strict", files={**hanging, **config}, check=None)
    not_judged(outcome, "the new tests on the old source took over 3 s")
    assert (outcome.code, len(fees.runs(project))) == (3, 2)


@pytest.mark.parametrize("passes", ["RUN % 2", "RUN % 2 == 0", "RUN == 1", "RUN != 2", "RUN != 3", "RUN < 4"])
def test_a_flaky_test_is_no_evidence(project, passes):
    flaky = f"\n\ndef test_flaky():\n    assert {passes}\n"
    outcome = cross_check(project, {**IDLE, T: IDLE[T] + flaky}, files={T: TESTS + flaky})
    assert (answer(outcome)["altered"], answer(outcome)["pinned"]) == ([], [])
    assert len(fees.runs(project)) <= 1 + 7


@both_kinds
def test_a_suite_that_writes_and_commits(project, kind):
    views.use(project, kind)
    fees.start(project, {".gitignore": "build\n.venv\n"})
    project.write({**MENDED, "build/out": "built", ".venv/package": "installed"})
    before = views.fingerprint(project.root)
    messy = f"test ! -e litter; touch litter; rm -r build .venv; git add -A; git commit -qm mess; {CHECK}; rm -r tests"
    assert answer(fees.audit(project, check=messy)) == judged(pinned=["test_edge"])
    assert views.fingerprint(project.root) == before


@both_kinds
def test_an_installed_copy(project, kind):
    views.use(project, kind)
    (project.outside / "fees.py").write_text(MENDED["fees.py"])
    outcome = cross_check(project, MENDED, check=f'FROM="$OUTSIDE" {CHECK}')
    not_judged(outcome, "the tests pass even with fees.py broken")
    assert outcome.code == 0
    assert fees.audit(project, "--strict", check=f'FROM="$OUTSIDE" {CHECK}').code == 3
    assert fees.audit(project, "--strict", "--allow-test-changes", check=f'FROM="$OUTSIDE" {CHECK}').code == 0


def test_in_a_workspace_each_package_must_be_loaded(project):
    files = {"tax/pyproject.toml": "", "tax/tax.py": "RATE = 1\n"}
    not_judged(cross_check(project, {**IDLE, "tax/tax.py": "RATE = 2\n"}, files=files), "with tax/tax.py broken")
    project.shell("git checkout -q tax")
    project.write({"bench/pyproject.toml": "", "bench/fees.py": "import timeit\n"})
    assert answer(fees.audit(project)) == judged()


@pytest.mark.parametrize(
    ("files", "edits", "words"),
    [
        pytest.param({"fees.py": "def ("}, MENDED, "none of the base's tests runs on its own source", id="the base"),
        pytest.param({}, {**MENDED, "fees.py": "def ("}, "none of the change's tests runs", id="the head"),
        pytest.param({"tests/test_b.py": "import absent\n"}, MENDED, "No module named 'absent'", id="one file"),
        pytest.param({T: "X = 1\n"}, {**MENDED, T: "X = 2\n"}, "none of the change's tests runs", id="no test"),
    ],
)
def test_a_suite_that_does_not_load(project, files, edits, words):
    not_judged(cross_check(project, edits, files=files), words)


@pytest.mark.parametrize(
    ("check", "words"),
    [("absent-runner {junit}", "could not start"), (PYTEST + " -x", "stops at the first failure"), (None, "--test")],
    ids=["no runner", "an early stop", "no check"],
)
def test_a_check_that_can_not_answer(project, check, words):
    outcome = cross_check(project, DEARER, files=fees.configured("true"), check=check)
    not_judged(outcome, words)
    assert not any("test_large" in name for name in answer(outcome)["altered"])


@both_kinds
def test_a_renamed_source_file(project, kind):
    views.use(project, kind)
    fees.start(project)
    project.shell(f"git mv fees.py costs.py; sed -i 's/import fees/import costs as fees/' {T}")
    outcome = fees.audit(project)
    assert answer(outcome) == judged(["test_small", "test_large"])
    assert "2 tests only lack a new name" in outcome.stdout


def test_a_deleted_source_file(project):
    fees.start(
        project, {"old.py": "X = 1\n", "tests/test_old.py": "import old\n\n\ndef test_old():\n    assert old.X\n"}
    )
    project.shell("git rm -q old.py tests/test_old.py")
    assert answer(fees.audit(project)) == judged(["test_old"])


@both_kinds
def test_a_submodule(project, kind):
    views.use(project, kind)
    project.shell("""
        git init -q "$OUTSIDE/rates"; cd "$OUTSIDE/rates"
        echo 'RATE = 5' > rate.py; git add .; git commit -qm one; cd -
        git -c protocol.file.allow=always submodule -q add "$OUTSIDE/rates" rates
    """)
    uses_it = "from rates.rate import RATE\n"
    fees.start(project, {"fees.py": uses_it + SOURCE})
    project.write({**MENDED, "fees.py": uses_it + MENDED["fees.py"]})
    assert answer(fees.audit(project)) == judged(pinned=["test_edge"])
    project.shell("git -C rates commit -q --allow-empty -m two")
    not_judged(fees.audit(project), "the submodule rates differs")


def test_a_file_that_holds_both_source_and_tests(project):
    rust = (
        "fn fee() -> u8 { 5 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn small() { assert_eq!(fee(), 5); }\n}\n"
    )
    outcome = cross_check(project, {"src/lib.rs": rust.replace("5", "7")}, files={"src/lib.rs": rust})
    not_judged(outcome, "src/lib.rs holds both source and tests")
    assert not fees.runs(project)


def start_waiting(project):
    """An audit whose second run waits until `go` exists."""
    fees.start(project)
    project.write(MENDED)
    waiting = 'cd "$OUTSIDE"; [ ! -e runs ] || { touch waiting; until [ -e go ]; do sleep 0.05; done; }'
    process = project.start("audit", "--test", f"({waiting}); {CHECK}")
    wait_until((project.outside / "waiting").exists)
    return process


@both_kinds
def test_a_file_that_the_person_saves_meanwhile(project, kind):
    views.use(project, kind)
    process = start_waiting(project)
    project.write({"fees.py": "# mine\n" + MENDED["fees.py"]})
    (project.outside / "go").touch()
    assert process.wait(60) == 0
    result = project.json_of_last_run()["audit"]["cross_check"]
    assert result == {"judged": False, "reason": "fees.py was saved while the tests ran", "altered": [], "pinned": []}
    assert project.read("fees.py").startswith("# mine")


@both_kinds
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_a_kill(project, kind, number):
    views.use(project, kind)
    process = start_waiting(project)
    assert views.left_behind(project)
    process.send_signal(number)
    assert process.wait(60) != 0
    wait_until(lambda: not views.left_behind(project))
    assert {name: project.read(name) for name in MENDED} == MENDED


def test_a_full_disk(project):
    """A limit on the size of files stands in for it, since a mount would need privileges."""
    views.use(project, "copy")
    fees.start(project, {".gitignore": "large\n"})
    project.write({**MENDED, "large": "x" * 2_000_000})
    folder = project.outside / "audit"
    limited = ["bash", "-c", 'ulimit -f 1000; exec "$@"', "-"]
    outcome = project.execute(*limited, RALPH_CI, "audit", "--test", CHECK, "--out", str(folder), folder=folder)
    not_judged(outcome, "no view of the tree could be made")
    assert not views.left_behind(project)
