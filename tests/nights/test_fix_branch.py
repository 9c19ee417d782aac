"""The fix branch from night to night: `project` is the remote, and a person works in it."""

import shutil

import pytest

from ralph_ci.memory.fixes import FixMemory
from ralph_ci.memory.store import Store
from ralph_ci.worktree.state_dir import StateDir
from tests.goals.scripts import START, runner
from tests.nights.scripts import BRANCH, REVIEWER, night, review_project

FAULTY = "one\nBUG\n" + "middle\n" * 8 + "last\n"
MERGES = {
    "merge commit": f"git merge -q --no-ff -m Merged {BRANCH}; git revert --no-edit -m 1 HEAD",
    "squash": f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git revert --no-edit HEAD",
    "squash, branch deleted": (
        f"git merge -q --squash {BRANCH}; git commit -qm Squashed; git branch -D {BRANCH}; git revert --no-edit HEAD"
    ),
}


def on_branch(project, name):
    return project.shell(f"git show {BRANCH}:{name}") + "\n"


def waiting(project):
    """What the branch differs by from main, which must be just what its request shows."""
    differing = project.shell(f"git diff --name-only main {BRANCH}")
    assert project.shell(f"git diff --name-only main...{BRANCH}") == differing
    return differing.split()


def history(project):
    return project.json("history", "--state-dir", str(project.outside / "state"))


def forget_everything(project):
    shutil.rmtree(project.outside / "state")


def test_a_batchs_fixes_go_out_beside_an_open_finding_and_then_cost_nothing(project):
    review_project(project, {"a.txt": FAULTY, "b.txt": "UNCLEAR\n", "both.txt": "BUG\nUNCLEAR\n"})
    assert night(project).code == 1
    assert waiting(project) == ["a.txt"]
    message = project.shell(f"git log -1 --format=%B {BRANCH}")
    assert "work" in message
    assert "Mended a.txt." in message

    tip = project.shell(f"git rev-parse {BRANCH}")
    second = night(project)
    assert (second.code, second.calls) == (1, 0)
    assert project.shell(f"git rev-parse {BRANCH}") == tip
    assert [fix["path"] for fix in history(project)["waiting"]] == ["a.txt"]


def test_a_waiting_fix_for_a_failing_check_is_checked_again_and_not_paid_for(project):
    review_project(project, {"a.txt": FAULTY}, call="on_failure", verify="! grep -Hn BUG a.txt", batch=1)
    night(project)
    project.commit({"other.md": "news\n"})
    second = night(project)
    assert (second.verdict(), second.calls) == ((0, "fixed"), 0)
    assert waiting(project) == ["a.txt"]

    project.shell(f"git switch -q {BRANCH}; git checkout main a.txt; git commit -qm No; git switch -q main")
    third = night(project)
    assert (third.code, third.calls) == (1, 0), "main fails its check, and no fix is on offer"
    assert waiting(project) == []


def test_a_fix_that_waits_on_a_branch_which_a_person_broke_is_no_green(project):
    review_project(project, {"a.txt": FAULTY, "b.txt": "fine\n"}, call="on_failure", verify="! grep -Hn BUG *.txt")
    assert night(project).code == 0
    project.shell(f"git switch -q {BRANCH}; echo BUG > b.txt; git commit -qam Mine; git switch -q main")
    tip = project.shell(f"git rev-parse {BRANCH}")
    second = night(project)
    assert (second.code, project.shell(f"git rev-parse {BRANCH}")) == (1, tip)
    assert "what people have committed there" in second.report["delivery"]


def inheriting(project):
    """The check fails on `old.txt` in the commit `base`, and on `a.txt` since then."""
    work = {"prompt": "Mend.", "verify": "! grep -HnE 'BUG|OLD' {files}", "call": "on_failure"}
    config = {"rules": [{"paths": "*.txt", "run": "work"}], "subagents": {"work": work}, "inherit_failures": True}
    project.configure(config, REVIEWER, {"a.txt": "one\n", "old.txt": "OLD\n"})
    project.shell("git tag base")
    project.commit({"a.txt": FAULTY})


def test_inherit_failures_excuses_no_revert_of_a_needed_fix_at_night(project):
    inheriting(project)
    project.commit({"old.txt": "mended\n"})
    assert night(project).code == 0
    project.shell(f"git switch -q {BRANCH}; git revert --no-edit HEAD; git switch -q main")
    assert night(project).code == 1


def test_the_branch_inherits_only_what_the_base_has(project):
    inheriting(project)
    project.commit({"old.txt": "OLD\ntouched\n"})
    clone = runner(project, "desk")
    clone.shell("git fetch -q --unshallow --tags origin; echo mine > draft.md")
    arguments = ("--base", "base", "--branch", BRANCH)
    assert (clone.run(*arguments).code, waiting(project)) == (0, ["a.txt"])
    project.shell(f"git switch -q {BRANCH}; git revert --no-edit HEAD; git switch -q main")
    clone.shell("git checkout -q a.txt")
    assert clone.run(*arguments).code == 1


def test_a_revert_on_the_branch_holds_without_the_cache_and_lets_other_fixes_through(project):
    review_project(project, {"a.txt": "one\n"})
    project.commit({"a.txt": FAULTY})  # the fix in reverse, but no revert
    night(project)
    assert waiting(project) == ["a.txt"]
    project.shell(f"git switch -q {BRANCH}; git revert --no-edit HEAD; git switch -q main")
    forget_everything(project)
    second = night(project)
    assert second.code == 0
    assert any("a.txt" in notice and "reverted" in notice for notice in second.report["notices"])
    assert waiting(project) == []

    project.commit({"a.txt": FAULTY.replace("last", "another BUG")})
    night(project)
    assert on_branch(project, "a.txt") == FAULTY.replace("last", "another fixed")


@pytest.mark.parametrize("merge_and_revert", MERGES.values(), ids=MERGES)
def test_a_revert_after_a_merge_is_respected(project, merge_and_revert):
    review_project(project, {"a.txt": FAULTY})
    night(project)
    project.shell(merge_and_revert)
    project.commit({"b.txt": "BUG\n"})
    for expected_calls in (2, 0):
        outcome = night(project)
        assert (outcome.code, outcome.calls) == (0, expected_calls)
        assert "reverted" in outcome.output
        assert waiting(project) == ["b.txt"]


def test_a_squash_merge_leaves_only_later_commits_behind(project):
    review_project(project, {"a.txt": FAULTY})
    night(project)
    project.shell(f"git merge -q --squash {BRANCH}; git commit -qm Squashed")
    project.commit({"a.txt": FAULTY.replace("BUG", "reworded by hand")})
    project.shell(f"git switch -q {BRANCH}")
    project.commit({"own.md": "a person's\n"})
    project.shell("git switch -q main; git config receive.denyNonFastForwards true")
    assert night(project).code == 0
    assert waiting(project) == ["own.md"]
    assert history(project)["waiting"] == []


def test_a_request_plants_no_fix_and_damage_costs_only_calls(project):
    review_project(project, {"a.txt": FAULTY})
    memory = project.outside / "state/cache/memory-1.sqlite"
    night(project, "--trigger", "pr")
    assert FixMemory(Store(StateDir(project.outside / "state"), by_request=True), BRANCH).fixes == []
    night(project)
    memory.write_bytes(memory.read_bytes().replace(b"a.txt", b"b.txt"))
    outcome = night(project)
    assert (outcome.code, outcome.calls, outcome.report["fixed_files"]) == (0, 1, ["a.txt"])


def test_a_run_by_hand_with_no_fix_moves_nobodys_branch(project):
    review_project(project, {"a.txt": "fine\n"})
    project.shell(f"git branch {BRANCH}")
    before = project.shell(f"git rev-parse {BRANCH}")
    project.commit({"other.md": "news\n"})
    assert night(project, "--trigger", "manual").code == 0
    assert project.shell(f"git rev-parse {BRANCH}") == before
    night(project)
    assert waiting(project) == []


def test_a_shard_pushes_again_when_another_got_there_first(project):
    review_project(project, {f"{name}.txt": "BUG\n" for name in "abcdef"})
    hook = project.root / ".git/hooks/update"
    hook.write_text(f"#!/bin/sh\nrm $0\ngit update-ref refs/heads/{BRANCH} main\n")
    hook.chmod(0o755)
    outcome = night(project, "--shard", "1/2")
    assert outcome.code == 0, outcome
    assert not hook.exists()
    assert waiting(project) == outcome.report["fixed_files"]


# One fix in two files, which hangs on the fault in the first.
RENAMER = "if grep -q BUG a.txt; then sed -i s/old/new/ a.txt b.txt; fi" + REVIEWER
PAIR = {"a.txt": "old\nBUG\n", "b.txt": "old\n"}
SAME_NAME = '[ "$(head -1 a.txt)" = "$(head -1 b.txt)" ]'
CACHES = pytest.mark.parametrize("forget", [lambda _project: None, forget_everything], ids=["warm", "cold"])


def amend(project, files):
    project.shell(f"git switch -q {BRANCH}")
    project.write(files)
    project.shell("git commit -qa --amend --no-edit --allow-empty; git switch -q main")


@CACHES
def test_a_fix_is_dropped_whole_once_one_of_its_files_changes(project, forget):
    review_project(project, PAIR)
    project.script_agent(RENAMER)
    night(project)
    assert waiting(project) == ["a.txt", "b.txt"]
    project.commit({"a.txt": "old\nmended by hand\n"})
    forget(project)
    second = night(project)
    assert (second.code, second.report["fixed_files"], waiting(project)) == (0, [], [])
    assert "b.txt no longer counts" in second.output


@CACHES
def test_a_fix_that_no_check_needs_any_more_is_dropped(project, forget):
    review_project(project, {"a.txt": FAULTY}, call="on_failure", verify="test -e allow.md || ! grep -Hn BUG a.txt")
    night(project)
    project.commit({"allow.md": ""})
    forget(project)
    second = night(project)
    assert (second.verdict(), second.calls, waiting(project)) == ((0, "passed"), 0, [])


def test_a_fix_of_which_the_guards_now_refuse_a_part_is_not_made(project):
    review_project(project, PAIR)
    project.script_agent(RENAMER)
    night(project)
    project.commit({".ralph-ci.yml": project.read(".ralph-ci.yml") + "protect: [b.txt]\n"})
    project.script_agent("answer 0 0")
    second = night(project)
    assert (second.code, second.report["fixed_files"], waiting(project)) == (0, [], [])


def test_half_of_a_stalled_batchs_edits_is_not_pushed_where_a_check_needs_the_rest(project):
    review_project(project, {**PAIR, "a.txt": "old\nBUG\nUNCLEAR\n", "c.txt": "BUG\n"}, verify=SAME_NAME, batch=2)
    project.script_agent(RENAMER.replace("if grep", 'if grep -qa a.txt "$RALPH_LOOP_FILES" && grep', 1))
    outcome = night(project, "--jobs", "1")
    assert (outcome.code, waiting(project)) == (1, ["c.txt"])
    assert "b.txt" in outcome.report["undelivered_files"]


def test_a_fix_that_breaks_another_subagents_check_is_not_pushed(project):
    # With a round left, the failure would go back to the agent, and its loop would end red.
    subagents = {"work": {"prompt": "Review.", "max_rounds": 2}, "other": {"verify": "grep -q BUG a.txt"}}
    config = {"rules": [{"paths": "*.txt", "run": list(subagents)}], "subagents": subagents}
    project.configure(config, REVIEWER, {"a.txt": FAULTY})
    outcome = night(project)
    assert (outcome.code, project.shell(f"git branch --list {BRANCH}")) == (1, "")
    assert "of `other` does not pass" in outcome.report["delivery"]


def test_a_check_that_fails_anyway_hides_nothing_that_a_fix_breaks(project):
    subagents = {"work": {"prompt": "Review."}, "other": {"verify": "grep -q BUG a.txt && grep -q right note.md"}}
    config = {"rules": [{"paths": "*.txt", "run": list(subagents)}], "subagents": subagents}
    project.configure(config, REVIEWER, {"a.txt": FAULTY, "note.md": "wrong\n"})
    outcome = night(project)
    assert (outcome.code, project.shell(f"git branch --list {BRANCH}")) == (1, "")
    assert "of `other` does not pass" in outcome.report["delivery"]


@pytest.mark.parametrize("beside", [{}, {"b.txt": "UNCLEAR\n"}], ids=["alone", "beside an open finding"])
@pytest.mark.parametrize("fate", ["skipped", "failure"])
def test_a_fix_that_costs_the_last_gate_a_test_is_not_pushed(project, fate, beside):
    case = f'<testcase classname=\\"lib\\" name=\\"whole\\">$(grep -q BUG a.txt || echo "<{fate}/>")</testcase>'
    gate = f'echo "<testsuite>{case}</testsuite>" > {{junit}}'
    config = {"rules": [{"paths": "*.txt", "run": "work"}], "verify": gate}
    config["subagents"] = {"work": {"prompt": "Review.", "max_rounds": 2, "batch": 1}}
    project.configure(config, REVIEWER, {"a.txt": FAULTY, **beside})
    outcome = night(project)
    assert (outcome.code, project.shell(f"git branch --list {BRANCH}")) == (1, "")
    assert "whole" in outcome.report["delivery"]


def test_nothing_is_pushed_onto_a_persons_commit_that_fails_a_check(project):
    review_project(project, {"a.txt": FAULTY}, verify="! test -e broken.md")
    project.shell(f"git switch -qc {BRANCH}")
    project.commit({"broken.md": ""})
    project.shell("git switch -q main")
    assert (night(project).code, waiting(project)) == (1, ["broken.md"])


def test_a_check_that_passes_only_on_uncommitted_work_lets_nothing_be_pushed(project):
    review_project(project, {"a.txt": FAULTY}, verify="test -e helper.md")
    project.shell('git init -q --bare "$OUTSIDE/remote"; git remote add origin "$OUTSIDE/remote"; touch helper.md')
    assert project.run("--all", "--branch", BRANCH).code == 1
    assert project.shell("git ls-remote origin; ls helper.md") == "helper.md"


@CACHES
def test_what_a_person_amended_or_took_out_stays_so(project, forget):
    review_project(project, {"a.txt": FAULTY, "b.txt": FAULTY, "c.txt": "BUG\n"})
    night(project)
    better = FAULTY.replace("BUG", "better")
    amend(project, {"a.txt": better, "b.txt": FAULTY})
    project.commit({"b.txt": FAULTY + "more\n", "d.txt": "BUG\n"})
    forget(project)
    assert night(project).code == 0
    assert (waiting(project), on_branch(project, "a.txt")) == (["a.txt", "c.txt", "d.txt"], better)

    project.shell(f"git merge -q {BRANCH}; git branch -D {BRANCH}")
    assert (night(project).code, project.shell(f"git branch --list {BRANCH}")) == (0, "")


def test_a_new_fault_in_an_amended_file_is_still_mended(project):
    review_project(project, {"a.txt": FAULTY})
    night(project)
    amend(project, {"a.txt": FAULTY})
    project.commit({"a.txt": FAULTY.replace("last", "another BUG")})
    assert night(project).code == 0
    assert on_branch(project, "a.txt") == FAULTY.replace("last", "another fixed")


@pytest.mark.parametrize(("text", "code"), [("better\n", 0), ("BUG\n", 1)], ids=["mended otherwise", "taken out"])
def test_the_checks_say_whether_an_amendment_makes_the_run_red(project, text, code):
    review_project(project, {"a.txt": "BUG\n"}, call="on_failure", verify="! grep -Hn BUG a.txt")
    night(project)
    amend(project, {"a.txt": text})
    assert (night(project).code, on_branch(project, "a.txt")) == (code, text)


@pytest.mark.parametrize(("wanted", "other"), [("fixes", "fixes/x"), ("fixes/x/y", "fixes")], ids=["below", "above"])
@pytest.mark.parametrize("command", [("run", "--all"), ("goal", *START)], ids=["run", "goal"])
def test_a_branch_in_the_way_is_named_before_any_call(project, command, wanted, other):
    review_project(project, {"a.txt": FAULTY})
    project.shell(f"git branch {other}; git branch old/{wanted}/z")
    outcome = runner(project, "runner").ralph(*command, "--branch", wanted)
    assert (outcome.code, project.calls) == (3, 0)
    assert f"beside {other}, as git" in " ".join(outcome.output.split())
    assert project.shell("git for-each-ref refs/ralph-ci") == ""


def test_a_waiting_fix_that_now_breaks_a_check_is_a_miss_and_no_red_night(project):
    review_project(project, {"a.txt": FAULTY}, verify="! test -e caller.md || grep -q BUG a.txt")
    night(project)
    project.commit({"caller.md": ""})
    project.script_agent("answer 0 0")
    second = night(project)
    assert (second.verdict(), second.calls, waiting(project)) == ((0, "passed"), 1, [])


def test_a_reworded_commit_that_lost_its_headers_too_is_known_from_the_cache(project):
    review_project(project, {"a.txt": "BUG\n", "b.txt": "BUG\n"})
    night(project)
    project.shell(f"git switch -qC {BRANCH}; echo better > a.txt; git commit -qam Mine; git switch -q main")
    assert night(project).code == 0
    assert (waiting(project), on_branch(project, "a.txt")) == (["a.txt"], "better\n")


def reword(project, script):
    project.shell(f"git switch -q {BRANCH}; {script}; git commit -qa --amend --allow-empty -m Mine; git switch -q main")


@CACHES
def test_an_amendment_with_a_new_message_stays_too(project, forget):
    review_project(project, {"a.txt": "BUG\n", "b.txt": "BUG\n"})
    night(project)
    reword(project, "git checkout -q main b.txt; echo better > a.txt")
    forget(project)
    assert night(project).code == 0
    assert (waiting(project), on_branch(project, "a.txt")) == (["a.txt"], "better\n")
    project.shell("git fsck --strict")


@CACHES
@pytest.mark.parametrize("earlier", [False, True], ids=["first commit", "later merge"])
def test_a_fix_that_went_with_the_message_stays_out_and_a_new_one_comes(project, forget, earlier):
    review_project(project, {"first.txt": "BUG\n" if earlier else "fine\n"})
    night(project)
    project.commit({"a.txt": "BUG\n", "b c.txt": "BUG\n"})
    night(project)
    reword(project, "git checkout -q main 'b c.txt'")
    project.commit({"d.txt": "BUG\n"})
    forget(project)
    assert night(project).code == 0
    assert waiting(project) == ["a.txt", "d.txt", *["first.txt"] * earlier]
