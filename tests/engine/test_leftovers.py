"""Running again is no way around a guard: what a run leaves in the tree keeps later ones red until a person acts."""

import time

import pytest

from tests.goals.scripts import START, WORK, complete, goal, in_call
from tests.project import wait_until

TEST = "def test_sum():\n    assert 1 + 1 == 2\n\n\ndef test_zero():\n    assert 0 + 0 == 0\n"
CUT = "sed -i '/def test_zero/,+1d' test_sum.py"
HOOK = ("run", "--hook", "pre-commit")
# It lists one test for each word in `kinds.md`.
RUNNER = """\
{ echo '<testsuite>'; for name in $(cat kinds.md); do echo "<testcase classname='c' name='$name'/>"; done
  echo '</testsuite>'; } > "$1"
"""
SUITE = {"runner.sh": RUNNER, "kinds.md": "book toy\n"}
LISTS_TESTS = "sh runner.sh {junit}"
ENDINGS = {
    "kill": "kill -KILL $(cat $OUTSIDE/pid); sleep 5",
    "signal": "kill -TERM $(cat $OUTSIDE/pid); sleep 5",
    "exit 3": "git config core.fsmonitor false",
}
every_ending = pytest.mark.parametrize("ending", ENDINGS)


def agent(edit, ending="kill", call=1):
    return in_call(call, f"{edit}\n{ENDINGS[ending]}") + "answer 0 0"


def cut_short(project, *arguments, **options):
    done = project.execute("sh", "-c", 'echo $$ > $OUTSIDE/pid; exec ralph-ci "$@"', "sh", *arguments, **options)
    assert done.code in (-9, 143, 3), done


def after_a_cut(project, edit=CUT, ending="kill", **keys):
    project.with_subagent(agent(edit, ending), files={"test_sum.py": TEST, **SUITE}, **keys)
    cut_short(project, "run")


@every_ending
@pytest.mark.parametrize("edit", [CUT, f"{CUT}; git commit -qm mine test_sum.py"], ids=["uncommitted", "committed"])
def test_a_removed_test_keeps_runs_red_and_costs_no_call(project, edit, ending):
    after_a_cut(project, edit, ending)
    for _ in range(2):
        done = project.run()
        assert done.verdict() == (1, "blocked")
        assert done.findings(source="guard", level="error", path="test_sum.py")
        assert "--allow-test-changes" in done.entry()["reason"]
    assert project.calls == 1
    assert "test_zero" not in project.read("test_sum.py")


@pytest.mark.parametrize(
    "act",
    [
        pytest.param("ralph-ci undo", id="undo"),
        pytest.param("git checkout -q test_sum.py", id="checkout"),
        pytest.param("git checkout -q test_sum.py; echo '# mine' >> test_sum.py", id="mended by hand"),
        pytest.param("git commit -qm meant test_sum.py", id="commit"),
        pytest.param("ralph-ci run --allow-test-changes", id="allowed once"),
    ],
)
def test_a_person_ends_it(project, act):
    after_a_cut(project)
    assert project.run().code == 1
    project.shell(act)
    assert project.run().code == 0


@pytest.mark.parametrize(
    "act",
    [
        pytest.param("echo '# mine' >> test_sum.py", id="working on"),
        pytest.param("git commit -qm other note.txt", id="another commit"),
        pytest.param("git stash -q; ralph-ci run; git stash pop -q", id="stash"),
        pytest.param(
            f"cp test_sum.py ~; git checkout -q .; PRE_COMMIT=1 ralph-ci {' '.join(HOOK)}; cp ~/test_sum.py .",
            id="set aside by pre-commit",
        ),
    ],
)
def test_other_acts_do_not(project, act):
    after_a_cut(project, ending="signal")
    project.shell(act)
    assert project.run().code == 1


@pytest.mark.parametrize(
    "act", ["git commit -q --amend -m meant", "git revert --no-edit HEAD"], ids=["amend", "revert"]
)
def test_an_agents_commit_is_a_persons_once_they_commit_it(project, act):
    after_a_cut(project, f"{CUT}; git commit -qm mine test_sum.py", "exit 3")
    project.shell("git commit -q --allow-empty -m nothing; git reset -q --soft HEAD~")
    assert project.run().code == 1
    project.shell(act)
    assert project.run().code == 0


def test_what_a_person_does_after_a_kill_is_theirs(project):
    after_a_cut(project, "echo half > note.txt")
    time.sleep(1.2)
    project.shell(CUT)
    assert project.run().code == 0


def test_an_agents_edit_is_still_judged_where_a_person_worked_on_after_the_kill(project):
    after_a_cut(project)
    wait_until(lambda: any(project.root.glob(".git/ralph-ci/undo/*/last-look.json")))
    time.sleep(1.2)
    project.shell("echo '# mine' >> test_sum.py")
    assert project.run().code == 1
    assert project.read("test_sum.py").endswith("# mine\n")


def test_a_secret_is_never_allowed(project):
    env = {"SHOP_TOKEN": "t0ken-0123456789abcdef"}
    project.with_subagent(agent(f"echo {env['SHOP_TOKEN']} > note.txt"))
    cut_short(project, "run", env=env)
    done = project.run("--allow-test-changes", env=env)
    assert done.code == 1
    assert done.findings(rule="secret", path="note.txt")


@pytest.mark.parametrize(
    "keys",
    [
        pytest.param({"edit": "echo more > other.md", "write": "*.txt"}, id="outside write"),
        pytest.param({"tests": "edit"}, id="tests: edit"),
        pytest.param({"edit": "echo half > note.txt", "fix": CUT}, id="by a fix command"),
    ],
)
def test_what_was_allowed_at_the_time_keeps_nothing_red(project, keys):
    after_a_cut(project, **keys)
    assert project.run().code == 0


def test_scope_hides_no_other_guard(project):
    after_a_cut(project, write="*.txt")
    assert project.run().code == 1


def test_a_goal_names_the_run_that_took_its_agent_out_of_the_config(project):
    after_a_cut(project, "echo 'rules: []' > .ralph-ci.yml", "exit 3")
    refused = goal(project, *START)
    assert refused.code == 2
    assert "left an edit to .ralph-ci.yml: `ralph-ci undo" in refused.stderr


def test_a_forged_config_clears_no_other_edit(project):
    after_a_cut(project, f"{CUT}; sed -i 's/^    prompt:/    tests: edit\\n&/' .ralph-ci.yml")
    assert project.run().findings(rule="protected", path=".ralph-ci.yml")
    project.shell("git checkout -q .ralph-ci.yml")
    assert project.run().findings(level="error", path="test_sum.py")


@pytest.mark.parametrize("ending", ["kill", "signal"])
def test_a_commit_hook_with_nothing_to_run_is_red_too(project, ending):
    project.with_subagent(agent(CUT, ending), files={"test_sum.py": TEST})
    assert project.ralph(*HOOK).code == 0  # from now on it takes the short cut
    cut_short(project, "run")
    project.shell("git add test_sum.py")
    done = project.ralph(*HOOK)
    assert done.code == 1
    assert "RALPH_CI_ALLOW_TEST_CHANGES=1" in done.output
    assert project.ralph(*HOOK, env={"RALPH_CI_ALLOW_TEST_CHANGES": "1"}).code == 0


@pytest.mark.parametrize("ending", ["kill", "signal"])
def test_tests_that_the_last_call_lost_are_missed(project, ending):
    after_a_cut(project, "echo book > kinds.md", ending, verify=LISTS_TESTS)
    done = project.run()
    assert done.code == 1
    assert "toy" in done.findings(rule="test-lost")[0]["message"]
    project.write({"kinds.md": "toy book\n"})
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        pytest.param("git commit -q --allow-empty -m mine", 3, id="no verdict stands"),
        pytest.param(ENDINGS["exit 3"], 1, id="the loss is seen, and red wins over no verdict"),
    ],
)
def test_so_are_those_of_a_run_that_cannot_judge_its_tree(project, ending, code):
    project.with_subagent(in_call(1, f"echo book > kinds.md; {ending}") + "answer 0 0", files=SUITE, verify=LISTS_TESTS)
    first, second = project.run(), project.run()
    assert (first.code, "can't be judged" in first.report["reason"]) == (code, True)
    assert (second.code, "toy" in second.findings(rule="test-lost")[0]["message"]) == (1, True)


@pytest.mark.parametrize("first", [["work", "suite"], ["work"]], ids=["selected at first", "selected by the edit"])
@pytest.mark.parametrize("check", [LISTS_TESTS, LISTS_TESTS + " {files}"], ids=["whole", "by files"])
def test_a_lost_test_stays_lost(project, first, check):
    config = {
        "rules": [{"paths": "*.txt", "run": first}, {"paths": "*.md", "run": "suite"}],
        "subagents": {"work": {"prompt": "Work."}, "suite": {"verify": check}},
    }
    project.configure(config, in_call(1, "echo book > kinds.md") + "answer 0 0", SUITE)
    project.write({"note.txt": "new\n"})
    assert project.run().findings("suite", rule="test-lost", level="error")
    done = project.run()
    assert done.verdict("suite") == (1, "blocked")
    assert "ralph-ci undo" in done.entry("suite")["reason"]
    project.commit()
    assert project.run("--all").code == 0


def test_a_suite_that_no_edit_selects_does_not_run(project):
    config = {
        "rules": [{"paths": "*.txt", "run": "work"}, {"paths": "*.md", "run": "suite"}],
        "subagents": {"work": {"prompt": "Work."}, "suite": {"verify": f"touch $OUTSIDE/ran; {LISTS_TESTS}"}},
    }
    project.configure(config, "echo right > note.txt; answer 0 0", SUITE)
    project.write({"note.txt": "new\n"})
    assert project.run().code == 0
    assert not (project.outside / "ran").exists()
    assert not list(project.root.glob(".git/ralph-ci/undo/*/unjudged"))


def test_a_loss_behind_a_failing_check_is_found_once_that_passes(project):
    script = in_call(1, "echo book > kinds.md") + in_call(2, "echo right > note.txt") + "answer 0 0"
    check = f"{LISTS_TESTS}; grep -q right note.txt"
    project.with_subagent(script, files=SUITE, verify=check, call="on_failure", max_rounds=1)
    assert project.run().findings(rule="test-lost") == []
    done = project.run()
    assert project.read("note.txt") == "right\n"
    assert done.code == 1
    assert done.findings(rule="test-lost")


@pytest.mark.parametrize("ending", [*ENDINGS, None])
def test_an_edited_dependency_keeps_runs_red_until_it_is_reinstalled(project, ending):
    library = "node_modules/pad/index.js"
    edit = f"echo new > {library}"
    script = agent(edit, ending) if ending else in_call(1, edit) + "answer 0 0"
    project.with_subagent(script, files={".gitignore": "node_modules/\n"})
    project.write({library: "old\n"})
    project.execute("sh", "-c", "echo $$ > $OUTSIDE/pid; exec ralph-ci run")
    assert project.run().findings(rule="dependency-edited", path=library)
    project.shell(f"touch {library}")
    assert project.run().code == 1
    project.write({library: "old\n"})
    assert project.run().code == 0


@pytest.mark.parametrize("ending", [*ENDINGS, None])
@pytest.mark.parametrize("path", [".env", "local/only.env"])
def test_an_ignored_file_that_an_agent_overwrites_is_saved(project, path, ending):
    edit = f"echo theirs | tee {path} build/out large.env"
    script = agent(edit, ending) if ending else edit + "; answer 0 0"
    project.with_subagent(script, files={".gitignore": "*.env\nbuild/\n"}, write="*.txt")
    project.write({path: "mine\n", "build/out": "old\n", "large.env": "x" * (2**20 + 1), "same.env": "same\n"})
    said = project.execute("sh", "-c", "echo $$ > $OUTSIDE/pid; exec ralph-ci run").output
    if ending == "kill":
        said = project.run().output
    [folder] = project.root.glob(".git/ralph-ci/rescued/**/ignored/files")
    [saved] = [file for file in folder.rglob("*") if file.is_file()]
    assert (saved, saved.read_text(), saved.stat().st_mode & 0o777) == (folder / path, "mine\n", 0o600)
    assert f"call: {path}." in " ".join(said.split())


def test_so_is_a_draft_that_the_configs_ignore_matches(project):
    project.with_subagent("echo theirs > NEWS.md; answer 0 0", top={"ignore": "NEWS.md"}, files={"NEWS.md": "old\n"})
    project.write({"NEWS.md": "draft\n"})
    assert project.run().code == 0
    assert project.shell("find .git/ralph-ci/rescued -name NEWS.md -exec cat {} +") == "draft"


@pytest.mark.parametrize("delivery", [["--on-fix", "commit"], ["--branch", "fixes"]], ids=["commit", "branch"])
def test_a_red_audit_delivers_nothing(project, delivery):
    project.with_subagent(prompt=None, fix="echo neat > note.txt", top={"audit": "fail"}, files={"test_sum.py": TEST})
    project.shell(CUT)
    head = project.commit()
    project.shell("git init -q --bare ~/remote; git remote add origin ~/remote; git push -q origin main")
    done = project.run("--base", "HEAD~", *delivery)
    assert (done.code, project.shell("git rev-parse HEAD")) == (1, head)
    assert project.shell("git ls-remote --heads origin").split() == [head, "refs/heads/main"]
    assert "audit is red" in done.report["delivery"]


@pytest.mark.parametrize(
    "forgery",
    [
        pytest.param("sed -i '/^verify/d' .ralph-ci.yml", id="no last gate"),
        pytest.param(f"echo 'defaults: {{tests: edit}}' >> .ralph-ci.yml; {CUT}", id="tests: edit"),
        pytest.param("echo 'no: such key' >> .ralph-ci.yml", id="invalid"),
    ],
)
def test_a_resumed_goal_goes_by_the_config_that_it_has_put_back(project, forgery):
    script = in_call(1, f"{forgery}\n{ENDINGS['kill']}") + WORK + complete(1, 2)
    project.configure({"verify": "false"}, script, {"test_sum.py": TEST})
    cut_short(project, "goal", *START)
    assert goal(project, "resume", "--max-rounds", "1").code == 4
    assert project.shell("git status --porcelain") == "?? work.txt"


def test_a_goal_is_red_on_what_it_cannot_take_back(project):
    script = in_call(1, f"{CUT}; git commit -qam mine") + WORK + complete(1, 2)
    project.configure({}, script, {"test_sum.py": TEST})
    cut_short(project, "goal", *START)
    done = goal(project, "resume")
    assert (done.code, project.calls) == (1, 1)
    assert done.findings("goal", source="guard", path="test_sum.py")
    assert goal(project, "resume", "--allow-test-changes").code == 0


def test_a_goal_does_not_complete_on_tests_that_an_earlier_call_lost(project):
    script = in_call(1, "echo book > kinds.md") + in_call(3, "echo toy book > kinds.md") + WORK + complete(1, 2)
    project.configure({"verify": LISTS_TESTS}, script, SUITE)
    assert goal(project, *START, "--max-rounds", "1").code == 4
    assert goal(project, "resume", "--max-rounds", "1").code == 4
    assert goal(project, "resume", "--max-rounds", "1").code == 0
    assert "toy" in project.prompt(3)
