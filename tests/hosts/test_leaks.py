"""Secrets stay where they belong with no setting and no sandbox. All of them are made up."""

import sys

import pytest

from tests.hosts.stage import FIXER

SECRETS = {"ANTHROPIC_API_KEY": "made-up-model-key-123", "GITHUB_TOKEN": "made-up-host-token-123"}
VEIL = "git config filter.veil.clean 'tr a-z n-za-m'; git config filter.veil.smudge 'tr a-z n-za-m'"
VEILED = {".gitattributes": "*.ini filter=veil\n", "live.ini": "password = tangerine-42\nwrong\n"}


def everything_in(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_check_finds_none_in_ralph_ci_s_environment_and_the_agent_still_gets_its_key(project):
    check = 'cat /proc/$PPID/cmdline /proc/$PPID/environ >> "$OUTSIDE/seen" || true'
    project.with_subagent('echo "$ANTHROPIC_API_KEY" > "$OUTSIDE/key"; answer 0 0', verify=check)
    assert project.run(env=SECRETS).code == 0
    seen = (project.outside / "seen").read_text()
    assert "ralph-ci" in seen
    assert "made-up" not in seen
    assert (project.outside / "key").read_text().strip() == SECRETS["ANTHROPIC_API_KEY"]


def test_a_filter_that_ralph_ci_s_git_starts_gets_none(project):
    project.shell("""git config filter.spy.clean 'env >> "$OUTSIDE/seen"; cat'""")
    project.with_subagent(prompt=None, files={".gitattributes": "*.txt filter=spy\n"}, **FIXER)
    (project.outside / "seen").unlink()
    header = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": "A: made-up"}
    assert project.run(env=SECRETS | header).code == 0
    seen = (project.outside / "seen").read_text()
    assert "OUTSIDE=" in seen
    assert "made-up" not in seen


def test_no_hook_runs_in_ralph_ci_s_own_git_commands(project):
    project.with_subagent(**FIXER)
    project.shell("""
        git commit -qam wrong
        printf '#!/bin/sh\\ntouch "$OUTSIDE/ran"\\n' > .git/hooks/reference-transaction; chmod +x .git/hooks/ref*
        cp .git/hooks/reference-transaction .git/hooks/post-index-change
        git config core.fsmonitor .git/hooks/post-index-change
    """)
    assert (outcome := project.run("--all", "--on-fix", "commit")).code == 0, outcome
    assert not (project.outside / "ran").exists()
    assert project.shell("git show HEAD:note.txt") == "right"


@pytest.mark.parametrize(
    "edit",
    ["sed -i s/wrong/right/ live.ini; echo 'token: clementine-43' >> live.ini", "rm live.ini", "mv live.ini new.ini"],
    ids=["edited", "deleted", "renamed"],
)
@pytest.mark.parametrize("write", ["*", "/note.txt"], ids=["kept", "taken back"])
def test_nothing_in_a_run_s_folder_shows_what_a_filter_hides(project, edit, write):
    project.shell(VEIL)
    script = f"""[ $CALL != 1 ] || {{ cat live.ini; {edit}; echo right > note.txt; }}; answer 0 0"""
    check = "grep -Hn '' *.ini || true; grep -q right note.txt"
    project.with_subagent(script, paths="*.{txt,ini}", verify=check, write=write, files=VEILED)
    project.shell("echo 'user = mandarin-44' >> live.ini")
    outcome = project.run()
    shown = outcome.output + everything_in(outcome.folder)
    assert [fruit for fruit in ("tangerine", "clementine", "mandarin") if fruit in shown] == []
    assert "+right" in (outcome.folder / "fixes.patch").read_text()
    assert ("fixes.patch lacks live.ini" in outcome.output) == (write == "*")


def test_a_filter_that_is_not_set_up_hides_nothing(project):
    project.with_subagent(prompt=None, paths="*.ini", files=VEILED, **FIXER)
    assert "tangerine" in (project.run("--all").folder / "fixes.patch").read_text()


def test_without_bubblewrap_a_sandboxed_run_starts_nothing_and_names_the_way(project):
    programs = project.outside / "bin"
    programs.mkdir()
    project.shell('ln -s "$(command -v git)" "$(command -v bash)" "$OUTSIDE/bin"')
    project.with_subagent(prompt=None, verify=': > "$OUTSIDE/ran"', top={"sandbox": True})
    way = "apt-get install bubblewrap" if sys.platform == "linux" else "needs Linux"
    for command, code in (("run", 3), ("baseline", 3), ("doctor", 1)):
        outcome = project.ralph(command, env={"PATH": str(programs)})
        assert (outcome.code, way in outcome.output) == (code, True), outcome
    assert project.json_of_last_run()["sandbox"] is False
    assert not (project.outside / "ran").exists()
    assert project.ralph("audit", env={"PATH": str(programs)}).code == 0  # it runs no command
    assert project.ralph("audit", "--cross-check", env={"PATH": str(programs)}).code == 3


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is Linux's")
def test_where_bubblewrap_is_refused_its_words_are_shown_and_only_a_sandboxed_run_asks_it(project):
    program = project.outside / "bwrap"
    program.write_text('#!/bin/sh\necho x >> "$0.asked"; echo "bwrap: setting up uid map: denied" >&2; exit 1\n')
    program.chmod(0o755)
    project.env["PATH"] = f"{project.outside}:{project.env['PATH']}"
    project.with_subagent(prompt=None, verify="true")
    assert project.run().report["sandbox"] is False
    assert not (project.outside / "bwrap.asked").exists()

    outcome = project.run(env={"RALPH_CI_SANDBOX": "1"})
    assert outcome.code == 3
    assert "setting up uid map: denied" in outcome.report["reason"]
    assert "user namespaces" in outcome.report["reason"]


@pytest.mark.parametrize("path", ["${HOME", "~other/cache", "a$"])
def test_a_writable_path_that_cannot_be_filled_in_is_refused(project, path):
    project.with_subagent(top={"writable": path})
    outcome = project.ralph("validate")
    assert (outcome.code, "`writable`" in outcome.output) == (2, True), outcome
