import json

import pytest

from ralph_ci.worktree.run_folders import KEPT_RUNS


def test_exclude_ignore_and_litter(project):
    config = "rules: [{paths: '*', exclude: gen/, run: w}]\nignore: '*.log'\nsubagents: {w: {verify: 'true'}}"
    project.configure(config, files={"kept.log": "", "tracked.pyc": ""})
    project.write(dict.fromkeys(["a", "gen/b", "kept.log", "__pycache__/c.pyc", "tracked.pyc"], "x"))
    assert project.planned() == {"w": ["a", "tracked.pyc"]}


def test_a_named_subagent_runs_whatever_its_when_and_falls_back_on_all_its_files(project):
    project.configure(
        """
        rules: [{paths: "*.md", run: docs, when: nightly}, {paths: "*", run: other}]
        subagents: {docs: {verify: "true"}, loose: {verify: "true"}, other: {verify: "true"}}
        """,
        files={"a.md": "", "b.md": ""},
    )
    project.write({"c.py": ""})
    assert project.planned("docs", "loose") == {"docs": ["a.md", "b.md"], "loose": ["c.py"]}
    project.write({"a.md": "x"})
    assert (project.planned("docs"), list(project.planned())) == ({"docs": ["a.md"]}, ["other"])


def test_file_takes_files_and_folders_from_the_current_folder(project):
    project.with_subagent(files={"d/a.txt": "", "d/e/b.txt": "", "d/c.txt": ""})
    assert project.planned("--file", "a.txt", "--file", "e", cwd="d") == {"work": ["d/a.txt", "d/e/b.txt"]}


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["--file", "typo.txt"], "typo.txt"),
        (["--base", ""], "unset"),
        (["--file", "/etc/hosts"], "outside"),
        (["--all", "--staged"], "only one"),
        (["--config", "none.yml"], "ralph-ci init"),
        (["--config-from", "nowhere"], "nowhere"),
        (["--shard", "3/2"], "2/4"),
        (["--tokens", "lots"], "500k"),
        (["--out", "."], "tracked"),
    ],
)
def test_wrong_usage_names_the_next_step(project, arguments, says):
    project.with_subagent()
    refused = project.ralph("run", *arguments)
    assert (refused.code, project.calls) == (2, 0)
    assert says in refused.stderr


def test_a_damaged_baseline_is_refused_like_a_config(project):
    project.with_subagent(files={".ralph-ci-baseline.json": "{"})
    refused = project.run()
    assert (refused.code, project.calls) == (2, 0)
    assert ".ralph-ci-baseline.json" in refused.stderr


def test_outside_a_repository(project):
    refused = project.ralph("run", cwd=project.outside, env={"GIT_CEILING_DIRECTORIES": str(project.outside.parent)})
    assert refused.code == 2
    assert "git init" in refused.stderr


def test_a_users_git_settings_hide_no_change(project):
    project.with_subagent()
    project.shell("git config status.showUntrackedFiles no; git config color.ui always; git config diff.relative true")
    project.write({"d/new.txt": "x"})
    assert project.planned(cwd="d") == {"work": ["d/new.txt", "note.txt"]}


def test_staged_refuses_unstaged_edits_to_any_file_of_the_rules(project):
    project.with_subagent(files={"other.txt": "", "free.md": ""})
    project.shell("git add note.txt; echo x > free.md")
    assert project.run("--staged").code == 0
    project.write({"other.txt": "x"})
    done = project.run("--staged")
    assert done.code == 3
    assert "other.txt" in done.report["reason"]


def test_a_quiet_hook_writes_nothing_and_imports_nothing_heavy(project):
    project.with_subagent(paths="*.php")
    project.shell("git add -A")
    done = project.ralph("run", "--hook", "pre-commit", env={"PYTHONVERBOSE": "1"})
    assert done.code == 0
    assert not (project.root / ".ralph-ci").exists()
    assert not (project.root / ".git/ralph-ci").exists()
    assert "import 'yaml'" in done.stderr
    for module in (
        "click",
        "git",
        "rich",
        "psutil",
        "pathspec",
        "httpx",
        "junit_xml",
        "tree_sitter",
        "ralph_ci.checks.service",
    ):
        assert f"import '{module}'" not in done.stderr


def test_only_the_last_runs_are_kept(project):
    project.with_subagent(paths="*.php")
    for day in range(KEPT_RUNS + 3):
        (project.root / f".ralph-ci/runs/200001{day:02}-000000-000000").mkdir(parents=True)
    assert json.loads(project.ralph("run", "--format", "json").stdout) == project.json_of_last_run()
    assert len(list(project.root.glob(".ralph-ci/runs/*"))) == KEPT_RUNS


def test_a_reused_folder_in_the_tree_is_no_change_and_keeps_no_old_patch(project):
    project.with_subagent(prompt=None, paths="*", fix="echo right > note.txt")
    project.ralph("run", "--out", "reports", "--state-dir", "state")
    assert (project.root / "reports/fixes.patch").exists()
    assert project.json("run", "--out", "reports")["changed_files"] == ["note.txt"]
    assert not (project.root / "reports/fixes.patch").exists()


def test_config_from_reads_prompts_through_links_at_that_commit(project):
    project.shell("mkdir .cursor prompts; ln -s ../prompts .cursor/agents")
    project.configure("rules: [{paths: '*.txt', run: work}]", files={"prompts/work.md": "Be strict."})
    project.write({"prompts/work.md": "Be lax.", "note.txt": "x"})
    assert project.run("--config-from", "HEAD").code == 0
    assert "# Task\n\nBe strict." in project.prompt(1)
    project.write({".ralph-ci.yml": "rulez: []"})
    assert project.run("--config-from", "HEAD").code == 2


def test_the_shell_completes_commands_and_flags(project):
    def completions(words):
        env = {"_RALPH_CI_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return project.ralph(env=env).stdout.split()

    assert completions("ralph-ci val") == ["plain,validate"]
    assert completions("ralph-ci run --on-fix pu") == ["plain,push"]


def test_out_leaves_the_users_files_there_alone(project):
    project.with_subagent()
    project.write({"results/mine/round-01/data": "x"})
    assert project.ralph("run", "--out", "results").code == 0
    assert "results/mine/round-01/data" in project.shell("git status --porcelain -uall")


@pytest.mark.parametrize("target", ["other", "../elsewhere"], ids=["inside", "outside"])
def test_a_link_does_not_choose_the_trusted_config(project, target):
    config = "rules: [{paths: '*.txt', run: work}]\nsubagents: {work: {verify: '%s'}}\n"
    project.commit({"ci/rules.yml": config % "false"})
    project.shell(f"git checkout -qb feature; mv ci {target}; ln -s {target} ci")
    project.commit({f"{target}/rules.yml": config % "true", "a.txt": ""})
    done = project.run("--config", "ci/rules.yml", "--config-from", "main", "--base", "main")
    assert done.verdict() == (1, "stalled")


def test_config_from_never_falls_back(project):
    project.commit({"a.txt": ""})
    project.with_subagent()
    done = project.run("--config-from", "HEAD~1")
    assert (done.code, project.calls) == (2, 0)
    assert "`HEAD~1` has no valid config" in done.stderr


def test_a_hosts_shard_number_out_of_range_is_named(project):
    project.with_subagent()
    done = project.run(env={"GITLAB_CI": "true", "CI_NODE_INDEX": "0", "CI_NODE_TOTAL": "2"})
    assert done.code == 2
    assert "CI_NODE_INDEX" in done.stderr
