"""What a subagent with `required: false` may not do to the others."""


def configure(project, subagents, script="answer 0 0", **top):
    rules = [{"paths": f"{name}/", "run": name} for name in subagents]
    files = {f"{name}/file": "old\n" for name in subagents}
    return project.configure({"rules": rules, "subagents": subagents, **top}, script, files)


def test_only_the_fixes_of_loops_that_converged_are_committed(project):
    advice = {"fix": "echo broken > advice/file", "verify": "false", "required": False}
    configure(project, {"advice": advice, "tidy": {"fix": "echo tidy > tidy/file"}})
    done = project.run("--all", "--on-fix", "commit")
    assert project.shell("git show --format= --name-only") == "tidy/file"
    assert done.report["undelivered_files"] == ["advice/file"]
    assert project.read("advice/file") == "broken\n"
    assert "+broken" in (done.folder / "fixes.patch").read_text()


def test_too_many_files_for_one_subagent_leave_the_others_their_agent(project):
    agent = {"command": project.script_agent("answer 0 0")["command"] + " {files}"}
    configure(project, {"big": {"prompt": "Look.", "required": False}, "small": {"prompt": "Look."}}, agent=agent)
    project.write({f"big/{number:0200}": "" for number in range(600)})
    done = project.run("--all", "--jobs", "1")
    assert done.verdict("big") == (0, "error")
    assert done.verdict("small") == (0, "passed")
