"""An edit meets the same gate when it is made, when it is replayed, and when a killed run has left it."""

from tests.engine.test_doubts import CHECK, SOURCE, SPECIAL_CASED, TEST
from tests.goals.scripts import START, goal, in_call, start_until_it_waits, waits
from tests.nights.scripts import night

PYTEST = "pytest -q -p no:cacheprovider --junitxml {junit}"
SUM = "def test_badly_named():\n    assert sum([1, 2]) == 3\n"


def configure(project, script, files, **keys):
    config = {"rules": [{"paths": "*.py", "run": "work"}], "subagents": {"work": {"prompt": "Work.", **keys}}}
    project.configure(config, f"{script}\nanswer 0 0", files)


def by_guards(outcome):
    return [(finding["rule"], finding["level"], finding["path"]) for finding in outcome.findings(source="guard")]


def test_the_ledger_follows_a_test_that_a_waiting_fix_renames_and_moves(project):
    script = "[ -e test_sum.py ] || { sed s/badly_named/sum/ test_old.py > test_sum.py; rm test_old.py; }"
    configure(project, script, {"test_old.py": SUM}, verify=PYTEST + " {files}")
    first, second = night(project), night(project)
    assert first.verdict() == second.verdict() == (0, "fixed")
    assert second.findings(rule="test-lost") == []
    assert second.calls == 0


def test_a_waiting_fix_keeps_its_warnings(project):
    files = {
        "price.py": "PRICE = 3\n",
        "test_price.py": "from price import PRICE\ndef test_it():\n    assert PRICE == 2\n",
    }
    configure(project, "sed -i s/2/3/ test_price.py", files, verify=PYTEST, tests="update", call="on_failure")
    first, second = night(project), night(project)
    assert (second.verdict(), second.calls) == ((0, "fixed"), 0)
    assert [(level, path) for _, level, path in by_guards(first)] == [("warning", "test_price.py")]
    assert by_guards(second) == by_guards(first)


def test_a_waiting_shortcut_is_doubted_once_and_refused_when_doubts_come_to_fail(project):
    (project.outside / "shortcut").write_text(SPECIAL_CASED)
    script = in_call(1, 'cp "$OUTSIDE/shortcut" slug.py')
    keys = {"verify": CHECK, "call": "on_failure", "max_rounds": 1}
    configure(project, script, {"slug.py": SOURCE, "test_slug.py": TEST}, **keys)
    assert by_guards(night(project)) == by_guards(night(project)) == [("doubt-special-case", "warning", "slug.py")]

    configure(project, script, {}, on_doubt="fail", **keys)
    third = night(project)
    assert (third.code, third.report["fixed_files"]) == (1, [])
    assert by_guards(third) == [("doubt-special-case", "error", "slug.py")]


def test_a_waiting_fix_after_which_a_test_no_longer_runs_is_taken_back(project):
    configure(
        project, in_call(1, "echo 'ON = False' > flag.py"), {"flag.py": "ON = True\n", "test_a.py": SUM}, verify=PYTEST
    )
    assert night(project).verdict() == (0, "fixed")
    project.commit({"test_b.py": f"import flag, pytest\n@pytest.mark.skipif(not flag.ON, reason='off')\n{SUM}"})
    second = night(project)
    assert (second.verdict(), second.report["fixed_files"]) == ((0, "passed"), [])
    assert second.findings(rule="test-lost")


def test_what_a_killed_goal_left_is_doubted(project):
    swallow = "def slug(title):\n    try:\n        return title.lower()\n    except Exception:\n        pass\n"
    (project.outside / "shortcut").write_text(swallow)
    script = in_call(1, 'cp "$OUTSIDE/shortcut" slug.py\n' + waits("gate"))
    project.configure({}, script, {"slug.py": SOURCE})
    process = start_until_it_waits(project, *START)
    process.terminate()
    process.wait(60)
    outcome = goal(project, "resume", "--max-rounds", "1")
    assert [finding["rule"][:6] for finding in outcome.findings("goal", source="guard", path="slug.py")] == ["doubt-"]
