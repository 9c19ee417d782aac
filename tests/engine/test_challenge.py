"""A model's repair meets tests that its author never saw."""

import signal

import pytest

from tests.engine.packing import BUGGY, CHECK, ENV, HEAD, OLD, RIGHT, SHORTCUT, SOURCE, TESTS, scripted, set_up, writes
from tests.project import wait_until

NEW = "tests/test_more.py"
FAIR = f"{HEAD}def test_one_over():\n    assert boxes(7) == 2\n"
WRONG = FAIR.replace("== 2", "== 70")
NO_TODO = "! grep -Hn TODO tests/*.py"
held_or_mended = pytest.mark.parametrize(
    ("repairs", "result"), [([RIGHT], "held"), ([SHORTCUT, RIGHT], "mended")], ids=["held", "mended"]
)


def challenged(project, repairs, script, **keys):
    set_up(project, repairs, script, challenge=True, **keys)
    return project.run("--all")


def result_of(done):
    return done.code, done.entry()["challenge"]


def test_a_sound_repair_holds_and_the_commit_names_the_tests(project):
    tests = f"{FAIR}\n\ndef test_none():\n    assert boxes(0) == 0\n"
    set_up(project, [RIGHT], writes({NEW: tests}), challenge=True, max_rounds=1)
    assert project.json("plan", "--all")["most_calls"] == 2
    done = project.run("--all", "--on-fix", "commit")
    assert (result_of(done), done.entry()["agent_calls"]) == ((0, "held"), 2)
    assert [played["agent_called"] for played in done.entry()["rounds"]] == [True, False]
    assert "Green: the repair held against 2 new tests." in done.stdout
    assert project.shell("git show --format= --name-only").split() == [SOURCE, NEW]
    message = project.shell("git log -1 --format=%B")
    assert f"by the challenge, in {NEW}\n  New test: test_one_over\n  New test: test_none" in message
    assert f"**the challenge** changed `{NEW}`" in (done.folder / "summary.md").read_text()
    assert (project.outside / "roles").read_text().split() == ["repair", "challenge"]
    prompt = project.prompt(2)
    assert "assert 1 == 2" in prompt
    assert "+    return -(-items // 6)" in prompt
    assert "Trust me" not in prompt
    assert project.ralph("report", str(done.folder), "--format", "markdown").stdout.startswith("## ✅")


def test_a_shortcut_is_sent_back_and_mended(project):
    done = challenged(project, [SHORTCUT, RIGHT], writes({NEW: FAIR}))
    assert (result_of(done), project.calls, project.read(SOURCE)) == ((0, "mended"), 3, RIGHT)
    assert f"in {NEW}, and it fails there" in project.prompt(3)
    assert "Green: the repair was sent back by a challenge, and mended to pass 1 new test." in done.stdout
    assert done.report["fixed_files"] == [SOURCE, NEW]


def test_a_failure_that_only_sounds_like_a_broken_set_up_counts(project):
    done = challenged(project, [SHORTCUT, RIGHT], writes({NEW: FAIR.replace("== 2", "== 2, 'failed on setup with 7'")}))
    assert result_of(done) == (0, "mended")


def test_a_wrong_challenge_leaves_the_repair_and_delivers_nothing(project):
    attempt = "def boxes(items):\n    return 70\n"
    set_up(project, [RIGHT, attempt], writes({NEW: WRONG}), challenge=True, max_rounds=2)
    done = project.run("--all", "--on-fix", "commit")
    assert (result_of(done), project.read(SOURCE), project.read(NEW)) == ((1, "failed"), RIGHT, WRONG)
    assert project.shell("git log --format=%s") == "step"
    assert attempt in [path.read_text() for path in project.root.glob(f".git/**/rescued/**/files/{SOURCE}")]
    assert [found["test"][-1].rpartition("::")[2] for found in done.findings(level="error")] == ["test_one_over"]
    assert [repair["explanation"] for repair in done.entry()["repairs"]] == ["Trust me, step 1 is right."]
    for report in (done.stdout, *((done.folder / name).read_text() for name in ("summary.md", "report.html"))):
        assert all(text in report for text in ("assert boxes(7) == 70", "assert 2 == 70", "step 2 is right"))
    assert project.run("--all", "--no-agents").code == 1
    (project.root / NEW).unlink()
    assert project.run("--all", "--no-agents").code == 0


@pytest.mark.parametrize(
    "dodge",
    [{NEW: FAIR.replace("== 2", "== 1")}, {"conftest.py": "collect_ignore = ['tests/test_more.py']\n"}],
    ids=["bent", "not-collected"],
)
def test_no_mode_lets_the_repairer_round_the_challenge(project, dodge):
    done = challenged(project, [SHORTCUT, dodge], writes({NEW: FAIR}), tests="edit", max_rounds=2)
    assert (result_of(done), project.read(NEW), project.read("conftest.py")) == ((1, "failed"), FAIR, "")


@pytest.mark.parametrize("keys", [{"tests": "locked"}, {"write": [SOURCE]}], ids=["locked", "write"])
@held_or_mended
def test_tests_that_may_not_stay_still_judge(project, keys, repairs, result):
    done = challenged(project, repairs, writes({NEW: FAIR}), **keys)
    assert (result_of(done), done.report["fixed_files"]) == ((0, result), [SOURCE])
    assert not (project.root / NEW).exists()


def test_tests_that_came_into_files_and_went_are_owed_to_no_later_run(project):
    done = challenged(project, [SHORTCUT, RIGHT], writes({NEW: FAIR}), tests="locked", verify=f"{CHECK} {{files}}")
    assert (result_of(done), done.report["fixed_files"]) == ((0, "mended"), [SOURCE])
    assert project.run("--all", "--no-agents").code == 0


@pytest.mark.parametrize(
    ("argument", "told"), [(OLD, OLD), ("{files}", "FILES has your file only if")], ids=["one-file", "files"]
)
def test_the_prompt_says_where_new_tests_are_run(project, argument, told):
    appended = writes({OLD: f"{TESTS}\n\n{FAIR.removeprefix(HEAD)}"})
    done = challenged(project, [SHORTCUT, RIGHT], appended, verify=f"{CHECK} {argument}")
    where = project.prompt(2).partition("\n# Where your tests are run")[2].partition("\n# ")[0]
    assert (told in where, "at the end of the failing test's file" in where) == (True, True)
    assert (result_of(done), done.report["fixed_files"]) == ((0, "mended"), [SOURCE, OLD])


def test_a_waiting_fix_keeps_its_result_and_is_not_challenged_again(project):
    set_up(project, [RIGHT], writes({NEW: FAIR}), challenge=True)
    project.shell(
        'git init -q --bare "$OUTSIDE/remote" && git remote add origin "$OUTSIDE/remote"; git push -q origin main'
    )
    for _night in range(2):
        done = project.run("--all", "--branch", "fixes")
        assert (result_of(done), done.report["fixed_files"], project.calls) == ((0, "held"), [SOURCE, NEW], 2)
        assert f"**the challenge** changed `{NEW}`" in (done.folder / "summary.md").read_text()
        project.shell("git checkout -q . && git clean -qf tests")


COUNTS_ITS_RUNS = """import os

def test_by_chance():
    with open(os.environ["OUTSIDE"] + "/runs", "a+") as runs:
        assert runs.write("x") and runs.tell() != {}
"""
UNUSABLE = {
    "nothing": ("true", "wrote no new test"),
    "times-out": (writes({NEW: WRONG}) + "; sleep 60", "Its call failed"),
    "exits": (writes({NEW: WRONG}) + "; exit 7", "Its call failed"),
    "edits-the-source": (writes({SOURCE: BUGGY}), "wrote no new test"),
    "weakens-an-old-test": (writes({OLD: TESTS.replace("== 2", ">= 1") + FAIR}), "wrote no new test"),
    "deletes-an-old-test": (f"mv {OLD} {NEW}", "no new test"),
    "does-not-parse": (writes({NEW: "def test_(:\n"}), "no new test"),
    "does-not-load": (writes({NEW: f"import nowhere\n{FAIR}"}), "no new test that loads and runs"),
    "lacks-a-fixture": (writes({NEW: FAIR.replace("over()", "over(crate)")}), "no new test that loads and runs"),
    "is-not-collected": (writes({"tests/more.py": FAIR}), "no new test that loads and runs"),
    "fails-once": (writes({NEW: COUNTS_ITS_RUNS.format(1)}), "different results"),
    "passes-once": (writes({NEW: COUNTS_ITS_RUNS.format(2)}), "different results"),
}


@pytest.mark.parametrize(("script", "reason"), UNUSABLE.values(), ids=UNUSABLE)
def test_an_unusable_challenge_costs_the_repair_nothing(project, script, reason):
    limit = {"timeout": "5s", "verify": [{"run": CHECK, "timeout": "2m"}]} if "sleep" in script else {}
    done = challenged(project, [RIGHT], script, **limit)
    assert (result_of(done), project.calls) == ((0, "not-made"), 2)
    assert (project.shell("git status --porcelain"), project.read(SOURCE)) == (f"M {SOURCE}", RIGHT)
    assert reason in done.entry()["challenges"][0]["reason"]
    assert "the repair was not challenged" in done.stdout
    assert not done.findings(level="error")


def test_what_is_usable_of_a_challenge_counts(project):
    files = {SOURCE: BUGGY, "tests/test_broken.py": "import nowhere\n", OLD: f"{TESTS}\n\n{FAIR.removeprefix(HEAD)}"}
    done = challenged(project, [RIGHT], writes(files))
    assert (result_of(done), done.report["fixed_files"], project.read(SOURCE)) == ((0, "held"), [SOURCE, OLD], RIGHT)
    assert done.findings(path=SOURCE, rule="challenge", level="warning")


@held_or_mended
def test_a_test_that_only_fails_the_linter_judges_and_goes(project, repairs, result):
    done = challenged(project, repairs, writes({NEW: f"{FAIR}# TODO\n"}), verify=[CHECK, NO_TODO])
    assert (result_of(done), done.report["fixed_files"]) == ((0, result), [SOURCE])


def test_fix_commands_tidy_the_new_tests_without_a_round(project):
    keys = {"verify": [CHECK, NO_TODO], "fix": "sed -i /TODO/d tests/*.py", "max_rounds": 1}
    done = challenged(project, [RIGHT], writes({NEW: f"{FAIR}# TODO\n"}), **keys)
    assert (result_of(done), project.read(NEW)) == ((0, "held"), FAIR)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({"verify": "pytest -q -p no:cacheprovider"}, "`{junit}`"), ({"top": {"max_calls": 1}}, "`max_calls`")],
    ids=["no-junit", "no-budget"],
)
def test_no_call_is_made_that_could_not_count(project, keys, reason):
    done = challenged(project, [RIGHT], writes({NEW: WRONG}), **keys)
    assert (result_of(done), project.calls) == ((0, "not-made"), 1)
    assert reason in done.stdout
    assert project.json("plan", "--all")["most_calls"] == (1 if "top" in keys else 5)


@held_or_mended
def test_a_baseline_forgives_its_old_failure_and_no_new_test(project, repairs, result):
    files = {SOURCE: RIGHT, "tests/test_old.py": "def test_one_over():\n    assert 1 == 2\n"}
    set_up(project, repairs, writes({NEW: FAIR}), challenge=True, files=files)
    assert project.ralph("baseline").code == 0
    project.commit({SOURCE: BUGGY})
    done = project.run("--all")
    assert (result_of(done), project.read(SOURCE), project.read(NEW)) == ((0, result), RIGHT, FAIR)
    assert done.entry()["challenges"][0]["tests"] == ["test_one_over"]
    assert done.findings(path="tests/test_old.py", level="warning")


def test_a_repair_that_mends_no_test_is_not_challenged(project):
    files = {SOURCE: f"{RIGHT}# TODO\n"}
    done = challenged(project, [RIGHT], writes({NEW: WRONG}), verify=[CHECK, "! grep -Hn TODO *.py"], files=files)
    assert (result_of(done), project.calls) == ((0, None), 1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["ended", "killed"])
def test_a_challenge_that_is_cut_short_loses_no_repair(project, how):
    script = writes({SOURCE: BUGGY}) + '; touch "$OUTSIDE/halfway"; while kill -0 $PPID; do sleep 0.1; done'
    set_up(project, [RIGHT], script, challenge=True)
    running = project.start("run", "--all")
    wait_until((project.outside / "halfway").exists)
    running.send_signal(how)
    running.wait(60)
    if how == signal.SIGTERM:
        assert (project.read(SOURCE), project.json_of_last_run()["subagents"][0]["challenge"]) == (RIGHT, "not-made")
        return
    again = project.run("--all", "--no-agents")
    [saved] = project.root.glob(f".git/**/before-challenge/**/files/{SOURCE}")
    assert f"is saved in {saved.parents[1]}" in again.stdout
    assert "before-challenge" not in project.run("--all", "--no-agents").stdout
    assert saved.read_text() == RIGHT


def cut_short_in_its_challenge(project, how, **keys):
    set_up(project, [SHORTCUT], 'touch "$OUTSIDE/halfway"; while kill -0 $PPID; do sleep 0.1; done', **keys)
    running = project.start("run", "--all")
    wait_until((project.outside / "halfway").exists)
    running.send_signal(how)
    running.wait(60)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["ended", "killed"])
def test_later_runs_without_an_agent_say_that_its_repair_was_not_challenged(project, how):
    cut_short_in_its_challenge(project, how, challenge=True)
    for _ in range(2):
        done = project.run("--all", "--no-agents")
        assert (result_of(done), "the repair was not challenged" in done.stdout) == ((0, "not-made"), True)
    project.commit()
    assert result_of(project.run("--all")) == (0, None)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["ended", "killed"])
def test_the_next_run_makes_the_challenge_that_was_cut_short(project, how):
    cut_short_in_its_challenge(project, how, challenge=True, verify=[{"run": CHECK, "cache": True}])
    project.run("--all", "--no-agents")  # which leaves a cached pass
    project.script_agent(scripted([RIGHT], writes({NEW: FAIR})))
    done = project.run("--all")
    assert (result_of(done), project.read(SOURCE)) == ((0, "mended"), RIGHT)
    assert done.entry()["challenges"][0]["tests"] == ["test_one_over"]
    assert all(text in project.prompt(3) for text in ("assert 1 == 2", "+    return round(items / 6)"))
    assert (result_of(project.run("--all")), project.calls) == ((0, None), 4)


LEFT_BY = {
    "a-kill-in-the-call": ("kill -9 $PPID", {}),
    "a-failed-call": ("sed -i '1i # TODO' packing.py; exit 7", {"verify": [CHECK, "! grep -Hn TODO *.py"]}),
    "a-blocker": ("echo RALPH_LOOP_BLOCKED=Look at it.; answer 0 1", {}),
    "the-last-round": ("answer 0 1", {"verify": [CHECK, 'test -e "$OUTSIDE/up"'], "max_rounds": 1}),
}


@pytest.mark.parametrize(("ending", "keys"), LEFT_BY.values(), ids=LEFT_BY)
def test_a_shortcut_is_challenged_however_its_run_ended(project, ending, keys):
    set_up(project, [SHORTCUT], challenge=True, **keys)
    project.script_agent(f"{writes({SOURCE: SHORTCUT})}; {ending}")
    assert project.run("--all").code != 0
    (project.outside / "up").touch()
    project.script_agent(scripted([SHORTCUT], writes({NEW: FAIR})))
    assert result_of(project.run("--all")) == (1, "failed")


def test_a_red_loops_edits_that_mended_nothing_are_owed_no_challenge(project):
    assert challenged(project, [f"{BUGGY}# tried\n"], writes({NEW: FAIR}), max_rounds=1).code == 1
    project.write({SOURCE: RIGHT})
    assert (result_of(project.run("--all")), project.calls) == ((0, None), 1)


@pytest.mark.parametrize("jobs", [2, 1], ids=["side-by-side", "in-turn"])
def test_each_batch_is_challenged_on_its_own_repair(project, jobs):
    script = r"""
        name=$(tr '\0' '\n' < "$RALPH_LOOP_FILES" | grep -v tests/ | sed 's/.py//')
        if [ "$RALPH_LOOP_ROLE" = challenge ]; then
          cp "$OUTSIDE/call-$CALL/prompt" "$OUTSIDE/challenge-$name"
          printf "import $name\n\ndef test_more_$name():\n    assert $name.double(5) == 10\n" > tests/test_more_$name.py
        elif [ $name = one ] && [ ! -e tests/test_more_one.py ]; then echo "def double(one): return 4" > one.py
        else echo "def double($name): return $name * 2" > $name.py
        fi
        answer 0 0
    """
    files = {"conftest.py": "", ".gitignore": "__pycache__/\n"}
    for name in ("one", "two"):
        files[f"{name}.py"] = "def double(number):\n    return 0\n"
        files[f"tests/test_{name}.py"] = f"import {name}\n\ndef test_it():\n    assert {name}.double(2) == 4\n"
    keys = {"verify": CHECK, "call": "on_failure", "challenge": True, "batch": 1, "top": {"jobs": jobs}, "env": ENV}
    project.with_subagent(script, paths=["/one.py", "/two.py"], files=files, **keys)
    done = project.run("--all")
    results = {challenge["repaired"][0]: challenge["result"] for challenge in done.entry()["challenges"]}
    assert (result_of(done), results) == ((0, "mended"), {"one.py": "mended", "two.py": "held"})
    assert "b/two.py" not in (project.outside / "challenge-one").read_text()
    assert "b/one.py" not in (project.outside / "challenge-two").read_text()
    if jobs == 2:
        assert project.calls == 5
