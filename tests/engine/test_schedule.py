import pytest


def run_with(project, subagents, rules=None, files=None, script="answer 0 0", **top):
    rules = rules or {"note.txt": list(subagents)}
    config = {"rules": [{"paths": paths, "run": run} for paths, run in rules.items()], "subagents": subagents, **top}
    project.configure(config, script, files)
    project.write({"note.txt": "wrong\n"})
    done = project.run()
    return done, {entry["name"]: entry["status"] for entry in done.report["subagents"]}


def test_a_green_subagent_runs_again_when_its_files_are_touched(project):
    done, statuses = run_with(project, {"review": {"prompt": "Look."}, "format": {"fix": "echo tidy > note.txt"}})
    assert (done.code, statuses, project.calls) == (0, {"review": "passed", "format": "fixed"}, 2)
    assert "+tidy" in project.prompt(2)
    assert (done.folder / "review/round-02/prompt.md").exists()


def test_a_red_check_that_a_later_fix_mends_turns_green(project):
    done, _ = run_with(project, {"lint": {"verify": "grep tidy note.txt"}, "format": {"fix": "echo tidy > note.txt"}})
    assert done.verdict("lint") == (0, "passed")


def test_subagents_that_undo_each_other_oscillate(project):
    done, statuses = run_with(
        project, {"tabs": {"fix": "echo tab > note.txt"}, "spaces": {"fix": "echo sp > note.txt"}}
    )
    assert done.code == 1
    assert "oscillating" in statuses.values()


@pytest.mark.parametrize("key", ["fix", "verify"])
def test_a_check_that_saw_an_older_tree_runs_again(project, key):
    subagents = {"first": {"verify": "grep fine data"}, "second": {key: "echo broken > data"}}
    assert run_with(project, subagents, files={"data": "fine\n"})[0].verdict("first") == (1, "stalled")


def test_two_checks_that_write_a_date_come_to_an_end(project):
    subagents = {name: {"verify": f"echo $RANDOM >> {name}"} for name in "ab"}
    assert run_with(project, subagents, files={"a": "", "b": ""})[0].code == 0


def test_a_check_runs_once_per_tree_and_once_for_all_batches(project):
    files = {f"{number}.txt": "x\n" for number in range(4)}
    project.with_subagent(files=files, batch=2, verify='echo >> "$OUTSIDE/runs"; false', max_rounds=2)
    done = project.run("--all")
    assert (project.outside / "runs").read_text() == "\n"
    assert done.entry()["open_failures"] == 1
    assert [played["number"] for played in done.entry()["rounds"]] == [1, 2, 3, 4, 5, 6]


def test_after_orders_and_gates(project):
    subagents = {
        "last": {"verify": "true", "after": "middle"},
        "middle": {"verify": "true", "after": ["red", "advice"]},
        "red": {"verify": "false"},
        "advice": {"verify": "false", "required": False},
        "free": {"verify": "true", "after": "advice"},
    }
    expected = {"red": "stalled", "advice": "stalled", "middle": "skipped", "last": "skipped", "free": "passed"}
    assert list(run_with(project, subagents)[1].items()) == list(expected.items())


def test_the_last_gate_sees_the_fixes_and_is_left_out_for_named_subagents(project):
    done, _ = run_with(project, {"format": {"fix": "echo tidy > note.txt"}}, verify="grep wrong note.txt")
    assert done.verdict("verify") == (1, "stalled")
    assert project.run("format").code == 0


def test_an_advisory_subagents_edits_are_still_undelivered_fixes(project):
    project.with_subagent(prompt=None, fix="echo tidy > note.txt", verify="false", required=False)
    done = project.run("--on-fix", "fail")
    assert done.code == 1
    assert done.stdout.endswith("CHANGED_FILE_LIST=note.txt\n")


def test_side_by_side_an_edit_outside_every_scope_counts_against_each(project):
    script = """
    touch "$OUTSIDE/$RALPH_LOOP_SUBAGENT"
    until [ -e "$OUTSIDE/a" ] && [ -e "$OUTSIDE/b" ]; do sleep 0.05; done
    [ "$RALPH_LOOP_ROUND" != 1 ] || { echo x > "$RALPH_LOOP_SUBAGENT/own"; echo x > stray; }
    answer 0 0
    """
    subagents = {name: {"prompt": "Work.", "write": f"{name}/", "timeout": 60} for name in "ab"}
    done, _ = run_with(project, subagents, files={"a/own": "", "b/own": ""}, script=script)
    for name in "ab":
        assert done.entry(name)["fixed_files"] == [f"{name}/own"]
        assert done.findings(name, path="stray")
    assert done.code == 0
    assert not (project.root / "stray").exists()


def test_a_reviewer_waits_for_whoever_may_edit_its_files(project):
    script = 'mkdir "$OUTSIDE/busy" || exit 1; sleep 0.5; rmdir "$OUTSIDE/busy"; answer 0 0'
    subagents = {"edit": {"prompt": "Edit.", "write": "/note.txt"}, "review": {"prompt": "Look.", "write": []}}
    assert (run_with(project, subagents, script=script)[0].code, project.calls) == (0, 2)


def test_nested_runs_log_inside_and_stop_at_depth_three(project):
    done, _ = run_with(project, {"deep": {"verify": 'echo $RALPH_LOOP_DEPTH >> "$OUTSIDE/depths"; ralph-ci run deep'}})
    assert done.code == 1
    assert (project.outside / "depths").read_text() == "1\n2\n3\n"
    assert len(list(done.folder.rglob("run.json"))) == 3
    assert not (project.root / ".ralph-ci").exists()


def test_a_hook_inside_a_loop_does_nothing(project):
    done, _ = run_with(project, {"outer": {"verify": 'echo >> "$OUTSIDE/runs"; ralph-ci run --hook pre-commit'}})
    assert done.code == 0
    assert (project.outside / "runs").read_text() == "\n"


def test_a_changed_input_brings_a_subagent_back(project):
    subagents = {"review": {"prompt": "Look.", "per_file": True, "inputs": "terms"}, "tool": {"fix": "echo x > terms"}}
    assert (run_with(project, subagents)[0].code, project.calls) == (0, 2)


def test_the_last_gate_is_judged_on_the_final_tree_too(project):
    gate = ["grep fine data", "echo broken > data"]
    done, _ = run_with(project, {"idle": {"verify": "true"}}, files={"data": "fine\n"}, verify=gate)
    assert done.verdict("verify") == (1, "stalled")


def test_a_check_that_rewrites_anothers_untracked_file_is_noticed(project):
    subagents = {"first": {"verify": "grep wrong note.txt"}, "second": {"verify": "echo x > note.txt"}}
    rules = {"note.txt": "first", "other.md": "second"}
    project.configure({"rules": [{"paths": paths, "run": run} for paths, run in rules.items()], "subagents": subagents})
    project.write({"note.txt": "wrong\n", "other.md": ""})
    assert project.run().verdict("first") == (1, "stalled")
