from tests.agents.calling import GREEN
from tests.agents.stand_in import arguments, cursor_result, cursor_says, emit, install

KEY = "key_0123456789abcdef"


def lines(outcome, level):
    return [line.split(maxsplit=1)[1] for line in outcome.stdout.splitlines() if line.startswith(level)]


def test_a_healthy_project_and_nothing_is_run(project):
    program = install(project, "cursor-agent", "exit 1")
    project.with_subagent(top={"agent": "cursor"}, verify="touch checked")
    outcome = project.ralph("doctor", env={"CURSOR_API_KEY": KEY})

    assert outcome.code == 0
    assert "0 problems, 0 warnings" in outcome.stdout
    assert lines(outcome, "ok")[0].startswith("git version ")
    assert {f"cursor 9.8.7 at {program}", "cursor may sign in with CURSOR_API_KEY"} <= set(lines(outcome, "ok"))
    assert "hooks" in lines(outcome, "note")[0]
    assert KEY not in outcome.output
    assert project.shell("git status --porcelain") == "M note.txt"
    assert not (project.outside / "arguments").exists()


def test_every_problem_is_named_with_its_next_step(project):
    config = """
        agent: {use: claude, executable: ./no-claude}
        rules:
          - {paths: "*.txt", run: [work, tidy]}
          - {paths: "*.rs", run: tidy}
          - {paths: "*.txt", exclude: "note.*", run: tidy}
        subagents:
          work: {prompt: Review., verify: [no-linter, ./check.sh]}
          tidy: {fix: "touch x; no-formatter", verify: {run: [no-linter, x]}}
        verify: make-believe test
    """
    project.configure(config, files={"note.txt": "", "check.sh": ""})
    outcome = project.ralph("doctor", "--live")

    assert outcome.code == 1
    assert lines(outcome, "problem")[:3] == [
        "`no-linter` is not on PATH. Install it (for work, tidy)",
        "`./check.sh` is not executable. Run chmod +x on it (for work)",
        "`make-believe` is not on PATH. Install it (for verify)",
    ]
    assert "npm install -g @anthropic-ai/claude-code" in lines(outcome, "problem")[3]
    no_match, excluded, formatter = lines(outcome, "warning")
    assert "`*.rs` matches no file" in no_match
    assert "`exclude`" in excluded
    assert "no-formatter" in formatter


def test_a_missing_key_is_no_problem(project):
    install(project, "cursor-agent", "")
    project.with_subagent()
    outcome = project.ralph("doctor", "--agent", "cursor")

    assert outcome.code == 0
    assert "saved login" in lines(outcome, "note")[0]


def test_live_makes_one_review_only_call(project):
    answer = emit(cursor_says(GREEN), cursor_result(GREEN, usage={"inputTokens": 7}))
    install(project, "cursor-agent", f'echo >> "$OUTSIDE/calls"\n{answer}')
    project.with_subagent(top={"agent": "cursor"})
    outcome = project.ralph("doctor", "--live")

    assert outcome.code == 0
    assert "cursor answered a live call (7 tokens)" in lines(outcome, "ok")
    assert "ask" in arguments(project)
    assert (project.outside / "calls").read_text() == "\n"


def test_live_finds_a_refused_key(project):
    install(project, "cursor-agent", 'echo "Invalid API key $CURSOR_API_KEY" >&2; exit 1')
    project.with_subagent(top={"agent": "cursor"})
    outcome = project.ralph("doctor", "--live", env={"CURSOR_API_KEY": KEY})

    assert outcome.code == 1
    assert "no valid key" in lines(outcome, "problem")[0]
    assert KEY not in outcome.output


def test_a_command_agent_is_called_only_live_and_an_echo_is_no_answer(project):
    project.with_subagent('cat "$RALPH_LOOP_PROMPT_FILE"')

    assert project.ralph("doctor").code == 0
    assert project.calls == 0
    assert "has no RALPH_LOOP_OPEN_FAILURES" in lines(project.ralph("doctor", "--live"), "warning")[0]
    assert project.calls == 1


def test_a_bad_config_or_no_repository_is_exit_2(project):
    project.write({".ralph-ci.yml": "rulez: []\n"})
    bad_config = project.ralph("doctor")
    project.shell("rm -rf .git")

    assert bad_config.code == 2
    assert "rules" in bad_config.stderr
    assert project.ralph("doctor").code == 2
