"""No call for what the change didn't break: retries, and checks that have just passed."""

import pytest

COUNT = 'echo >> "$OUTSIDE/runs"'
FLAKY = f'{COUNT}; [ "$(wc -l < "$OUTSIDE/runs")" -gt 2 ] || {{ echo note.txt:1: too slow; exit 1; }}'
GREP = "! grep -Hn wrong *.txt"


def runs(project):
    return len((project.outside / "runs").read_text())


def test_a_check_that_passes_on_a_retry_costs_no_call(project):
    project.with_subagent(verify=FLAKY, call="on_failure", retries=2)
    done = project.run()
    assert (done.verdict(), project.calls) == ((0, "passed"), 0)
    assert [finding["path"] for finding in done.findings(rule="flaky", level="warning")] == ["note.txt"]


def test_a_test_that_fails_in_other_words_each_time_is_one_flaky_test(project):
    script = f"""{COUNT}; n=$(wc -l < "$OUTSIDE/runs"); [ $n -gt 2 ] || fault="<failure>took $n s</failure>"
    echo "<testsuite><testcase name='slow'>$fault</testcase></testsuite>" > $1; [ -z "$fault" ]"""
    project.with_subagent(prompt=None, verify="sh check.sh {junit}", retries=2, files={"check.sh": script})
    done = project.run()
    assert (done.code, [finding["test"] for finding in done.findings(rule="flaky")]) == (0, [["slow"]])


def test_retries_have_an_end(project):
    project.with_subagent(prompt=None, verify=FLAKY, retries=1)
    assert (project.run().code, runs(project)) == (1, 2)


def test_a_check_that_repaired_its_files_gets_no_retry(project):
    project.with_subagent(prompt=None, verify="grep -q right {files} || { echo right > note.txt; false; }", retries=1)
    assert project.run().code == 1


def test_a_forgiven_failure_causes_no_retry(project):
    project.with_subagent(prompt=None, verify=f"{COUNT}; {GREP}", retries=3)
    project.ralph("baseline")
    project.shell('rm "$OUTSIDE/runs"')
    assert (project.run().code, runs(project)) == (0, 1)


@pytest.mark.parametrize(
    ("between", "env", "expected_runs"),
    [
        pytest.param("git add -A; git commit -qm done", {}, 1, id="the same content, committed"),
        pytest.param("touch new.md", {}, 2, id="an untracked file"),
        pytest.param("echo more >> ignored.md", {}, 2, id="a file under ignore"),
        pytest.param("true", {"CI": "true"}, 2, id="in CI"),
    ],
)
def test_a_pass_is_reused_on_the_same_tree_only(project, between, env, expected_runs):
    check = {"run": COUNT, "cache": True}
    project.with_subagent(prompt=None, verify=check, files={"ignored.md": ""}, top={"ignore": "ignored.md"})
    project.run("--file", "note.txt")
    project.shell(between)
    assert project.run("--file", "note.txt", env=env).verdict() == (0, "passed")
    assert runs(project) == expected_runs


def test_a_failure_is_never_reused(project):
    project.with_subagent(prompt=None, verify={"run": f"{COUNT}; false", "cache": True})
    assert [project.run().code, project.run().code, runs(project)] == [1, 1, 2]


def test_a_cached_pass_does_not_blind_the_ledger(project):
    runner = (
        """[ ! -e off ] || s='<skipped/>'; echo "<testsuite><testcase name='a'>$s</testcase></testsuite>" > "$1" """
    )
    check = {"run": "sh runner.sh {junit}", "cache": True}
    project.with_subagent("touch off; answer 0 0", verify=check, files={"runner.sh": runner}, max_rounds=1)
    assert project.run("--no-agents").code == 0
    assert project.run().findings(rule="test-lost")


def test_one_subagents_pass_is_not_anothers(project):
    check = {"verify": {"run": '[ "$RALPH_LOOP_SUBAGENT" = lint ]', "cache": True}}
    rules = [{"paths": "*.txt", "run": ["lint", "unit"]}]
    project.configure({"rules": rules, "subagents": {"lint": check, "unit": dict(check)}}, files={"a.txt": ""})
    outcome = project.run("--all")
    assert [outcome.entry(name)["status"] for name in ("lint", "unit")] == ["passed", "stalled"]


SUBMODULE = """
git init -q "$OUTSIDE/far"; cd "$OUTSIDE/far"; echo bad > a.ini; git add .; git commit -qm far; cd - > /dev/null
git -c protocol.file.allow=always submodule -q add "$OUTSIDE/far" far; git commit -qm far; git submodule -q deinit far
"""
ABSENT = {
    "sparse checkout": (
        "mkdir far; echo bad > far/a.ini; git add far; git commit -qm far; git sparse-checkout set near",
        "git sparse-checkout disable",
    ),
    "submodule": (SUBMODULE, "git -c protocol.file.allow=always submodule -q update --init"),
}


@pytest.mark.parametrize(("leave_out", "bring_in"), ABSENT.values(), ids=ABSENT)
def test_a_pass_without_some_files_is_none_with_them(project, leave_out, bring_in):
    project.with_subagent(prompt=None, verify={"run": "! grep -rHn bad --include=*.ini .", "cache": True})
    project.shell(leave_out)
    assert project.run().code == 0
    project.shell(bring_in)
    assert project.run().code == 1
