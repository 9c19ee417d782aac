import pytest

RIGHT = "grep -q right note.txt"
REPAIR = "if grep -q wrong note.txt; then echo right > note.txt; answer 0 1 note.txt; else answer 0 0; fi"
FIDDLE = 'echo "$CALL" >> note.txt; answer 1 1 note.txt'


@pytest.mark.parametrize(
    ("script", "keys", "verdict", "calls"),
    [
        (REPAIR, {"verify": RIGHT}, (0, "fixed"), 2),
        (REPAIR, {"verify": RIGHT, "max_rounds": 1}, (1, "exhausted"), 1),
        (REPAIR, {"verify": RIGHT, "call": "on_failure", "max_rounds": 1, "top": {"max_calls": 1}}, (0, "fixed"), 1),
        ("answer 0 0", {"verify": RIGHT}, (1, "stalled"), 2),
        ("answer 0 1 note.txt", {}, (1, "stalled"), 2),
        ("echo RALPH_LOOP_BLOCKED=offline; answer 0 0", {"verify": "true"}, (1, "blocked"), 1),
        ("echo wrong > note.txt; answer 0 0", {"fix": "echo right > note.txt"}, (1, "oscillating"), 1),
        ('[ "$CALL" = 1 ] || answer 0 0', {}, (0, "passed"), 2),
        ("answer 0 0; exit 9", {}, (3, "error"), 2),
        ("answer 0 0; exit 9", {"verify": RIGHT}, (1, "error"), 2),
        ('cat "$RALPH_LOOP_PROMPT_FILE"', {"verify": "echo RALPH_LOOP_BLOCKED=x; false"}, (1, "error"), 2),
        (FIDDLE, {"top": {"max_calls": 0}}, (1, "budget_limited"), 0),
        ("sleep 300", {"top": {"time_limit": 3}}, (1, "exhausted"), 1),
        ("", {"fix": "not-installed"}, (3, "error"), 0),
        ("", {"fix": "sleep 300", "timeout": 0.5}, (3, "error"), 0),
        ("", {"verify": ["not-installed", "false"]}, (1, "error"), 0),
        ("", {"verify": "true", "workdir": "nowhere"}, (3, "error"), 0),
        ("", {"prompt": None, "verify": "sleep 300", "timeout": 0.5}, (1, "stalled"), 0),
        ("", {"prompt": None, "fix": "echo right > note.txt; false", "verify": RIGHT}, (0, "fixed"), 0),
    ],
)
def test_how_a_loop_ends(project, script, keys, verdict, calls):
    project.with_subagent(script, **keys)
    done = project.run()
    assert (done.verdict(), done.entry()["agent_calls"]) == (verdict, calls)
    counts = [int(line.partition("=")[2]) for line in done.stdout.splitlines()[-3:-1]]
    is_red = any(element.tag in ("failure", "error") for element in done.junit.iter())
    assert any(counts) == is_red == (done.code != 0)


def test_the_next_prompt_says_what_went_wrong_and_starts_like_the_first(project):
    script = "echo x > stray.md; echo 'RALPH_LOOP_FINDING=note.txt:1: too rude'; answer 1 0"
    project.with_subagent(script, verify="seq 100000; false", write="*.txt", max_rounds=2)
    project.run("--context", "Be brief.")
    first = project.prompt(1)
    second = project.prompt(2)
    assert second.startswith(first.partition("# Round 1")[0])
    assert all(
        text in first for text in ("Be brief.", "-first\n+wrong", "cut here", "\n100000\n", "RALPH_LOOP_BLOCKED")
    )
    assert all(text in second and text not in first for text in ("stray.md", "too rude", "claimed 0 changed files"))


def test_tokens_warn_then_order_a_wrap_up_then_end(project):
    project.with_subagent(f"echo RALPH_LOOP_TOKENS=35; {FIDDLE}", max_rounds=9)
    done = project.run("--tokens", "100")
    assert done.verdict() == (1, "budget_limited")
    assert len(done.findings(rule="budget")) == 1
    assert ["Wrap up" in project.prompt(call) for call in range(1, project.calls + 1)] == [False, False, False, True]
    assert (done.entry()["tokens"], done.entry()["tokens_estimated"]) == (140, False)


def test_unreported_tokens_are_estimated_and_labelled(project):
    project.with_subagent()
    entry = project.run().entry()
    assert entry["tokens"] > 100
    assert entry["tokens_estimated"]


def test_a_file_that_the_agent_adds_is_checked_too(project):
    script = 'if [ "$CALL" = 1 ]; then echo right > note.txt; echo wrong > new.txt; fi; answer 0 0'
    project.with_subagent(script, verify="! grep wrong {files}")
    done = project.run()
    assert done.verdict() == (1, "stalled")
    assert done.entry()["files"] == ["new.txt", "note.txt"]


def test_a_repair_by_a_check_is_not_redeemed_by_another_edit(project):
    project.with_subagent("echo x > other.md; answer 0 0", verify="sed -i s/wrong/right/ {files}")
    done = project.run()
    assert done.code == 1
    assert done.findings(rule="check-changed-file", path="note.txt", level="error")


def test_what_a_check_changes_elsewhere_is_a_warning(project):
    project.with_subagent(verify="echo new > stamp.md; touch litter.out", files={"stamp.md": "old\n"})
    done = project.run("--on-fix", "fail")
    assert done.code == 0
    assert [found["path"] for found in done.findings(level="warning")] == ["stamp.md"]
    assert project.read("stamp.md") == "new\n"
    assert not (done.folder / "fixes.patch").exists()


def test_reverting_the_users_change_is_a_warning(project):
    project.with_subagent("git show HEAD:note.txt > note.txt; answer 0 0")
    assert project.run().findings(rule="change-reverted", path="note.txt")


def test_commands_with_no_files_left_are_skipped(project):
    project.with_subagent(prompt=None, fix="false {files}", verify="false {files}")
    project.shell("rm note.txt")
    assert project.run().verdict() == (0, "skipped")


def test_workdir_env_and_pass_env(project):
    seen = 'echo {files} "$PWD" "$MODE" "$RALPH_LOOP_SUBAGENT$RALPH_LOOP_ROUND$RALPH_LOOP_DEPTH" "${#GH_TOKEN}"'
    seen += ' "${OPENAI_API_KEY-none}" > "$OUTSIDE/seen"'
    keys = {"workdir": "app", "env": {"MODE": "x"}, "pass_env": "GH_TOKEN"}
    project.with_subagent(prompt=None, verify=seen, files={"app/keep": ""}, **keys)
    project.run(env={"GH_TOKEN": "0123456789", "OPENAI_API_KEY": "0123456789x"})
    assert (project.outside / "seen").read_text() == f"../note.txt {project.root}/app x work11 10 none\n"


@pytest.mark.parametrize(
    ("arguments", "top", "keys", "verdict"),
    [
        ([], {}, {"verify": "true"}, (3, "error")),
        ([], {"if_no_agent": "checks"}, {"verify": "true"}, (0, "passed")),
        (["--staged", "--hook", "pre-commit"], {}, {"verify": RIGHT}, (1, "stalled")),
        (["--hook", "pre-commit"], {}, {}, (0, "skipped")),
        (["--hook", "pre-commit"], {"if_no_agent": "error"}, {}, (3, "error")),
        (["--no-agents"], {}, {}, (0, "skipped")),
    ],
)
def test_without_the_agent(project, arguments, top, keys, verdict):
    project.with_subagent(top=top, **keys)
    project.shell('git add -A; rm "$OUTSIDE/scripted-agent"')
    assert project.run(*arguments).verdict() == verdict


def test_a_secret_reaches_no_report_and_no_file(project):
    secret = "sk-test-0123456789"
    script = 'echo "RALPH_LOOP_FINDING=$OPENAI_API_KEY"; printf "\\0$OPENAI_API_KEY" > leak.bin; answer 1 1'
    project.with_subagent(script, fix='echo "$APP_SECRET" > fix.cfg', verify='echo "$APP_SECRET"; false', max_rounds=1)
    done = project.run("-v", env={"OPENAI_API_KEY": secret, "APP_SECRET": secret})
    assert not (project.root / "leak.bin").exists()
    assert not (project.root / "fix.cfg").exists()
    project.shell(f"git apply {done.folder}/work/round-01/rejected.patch")
    written = [path for path in [*done.folder.rglob("*"), project.root / "leak.bin"] if path.is_file()]
    assert secret not in done.output + "".join(path.read_text(errors="replace") for path in written)


def test_deleting_the_last_file_is_a_fix_like_any_other(project):
    project.with_subagent("rm note.txt; answer 0 1 note.txt", verify="false {files}", call="on_failure")
    assert project.run("--on-fix", "fail").verdict() == (1, "fixed")


def test_what_an_agent_found_stays_open_when_it_goes_missing(project):
    project.with_subagent('rm "$0"; answer 3 0', verify="true", top={"if_no_agent": "checks"})
    done = project.run()
    assert (done.verdict(), done.entry()["open_failures"]) == ((1, "stalled"), 3)
