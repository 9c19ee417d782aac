"""What a stop judges: the difference from the mark, and nothing else."""

import os
import time

import pytest

from ralph_ci.stop_hook.conversation import KEPT_CONVERSATIONS
from tests.project import wait_until
from tests.stop_hook.desk import CHECK, begin, checks_run, hook, stop


def test_a_person_s_uncommitted_work_is_not_the_agent_s(project):
    begin(project)
    project.write({"own.txt": "bad\n", "note.txt": "bad\n"})
    hook(project, "start")
    project.shell("git add -A && git commit -qm 'only committed'")

    assert stop(project) == {}
    assert checks_run(project) == 0

    project.commit({"new.txt": "bad\n"})
    reason = stop(project)["reason"]
    assert "new.txt:1" in reason
    assert "own.txt" not in reason


def test_start_and_an_idle_stop_load_neither_click_nor_the_engine(project):
    begin(project)
    project.write({"own.txt": "bad\n"})
    for event in ("start", "stop"):
        script = f"echo '{{}}' | PYTHONPROFILEIMPORTTIME=1 ralph-ci agent-hook claude {event} 2>&1 >/dev/null"
        imported = project.shell(script)
        assert "stop_hook.entry" in imported
        for module in ("click", "yaml", "ralph_ci.engine"):
            assert module not in imported


def test_with_no_mark_head_is_the_mark_and_conversations_are_apart(project):
    begin(project)
    project.write({"own.txt": "bad\n"})
    hook(project, "start")

    assert stop(project) == {}
    assert "own.txt" in stop(project, session_id="two")["reason"]


@pytest.mark.parametrize("source", ["resume", "compact"])
def test_a_resume_or_compaction_keeps_the_mark(project, source):
    begin(project)
    project.write({"new.txt": "bad\n"})
    hook(project, "start", source=source)
    hook(project, "start", source=source, session_id="had no mark")

    assert "new.txt" in stop(project)["reason"]
    assert stop(project, session_id="had no mark") == {}


def test_a_prompt_after_a_block_keeps_the_mark(project):
    begin(project)
    project.write({"new.txt": "bad\n"})
    stop(project)
    hook(project, "start")
    project.write({"other.txt": "fine\n"})

    assert "new.txt" in stop(project)["reason"]


def test_the_config_at_the_mark_counts_though_it_is_uncommitted_and_its_prompt_ignored(project):
    config = (
        "agent: claude\nrules: [{paths: '*.txt', run: work}]\n"
        f"subagents:\n  work:\n    prompt_file: local/task.md\n    verify: |\n      {CHECK}\n"
    )
    project.write({".ralph-ci.yml": config, ".gitignore": "local/\n", "local/task.md": "Review.\n"})
    hook(project, "start")
    project.write({"new.txt": "bad\n"})
    (project.root / ".ralph-ci.yml").unlink()

    assert "new.txt:1" in stop(project)["reason"]


def test_a_mark_without_a_config_judges_nothing(project):
    project.commit({"note.txt": "fine\n"})
    hook(project, "start")
    project.with_subagent(prompt=None, verify="false")

    assert stop(project) == {}
    assert stop(project, session_id="no mark", cwd=str(project.outside)) == {}
    assert not (project.root / ".ralph-ci").exists()


def test_a_commit_that_changes_line_ends_is_no_edit(project):
    begin(project, files={".gitattributes": "*.txt text\n"})
    project.write({"own.txt": b"bad\r\n"})
    hook(project, "start")
    project.commit()

    assert stop(project) == {}


def test_odd_files_are_compared_and_git_is_left_as_it_was(project):
    begin(project, files={"folder/a.md": "a\n", "plain": "a\n"})
    project.shell("git init -q nested; ln -s note.txt link; truncate -s 60M huge")
    hook(project, "start")
    project.shell("rm -r folder plain; echo a > folder; mkdir plain; echo a > plain/a.md; echo b > nested/b")
    project.write({"two\nlines.txt": "bad\n"})
    git_state = "git for-each-ref; git rev-parse HEAD; cksum .git/index .git/config; find .git/objects -type f | sort"
    before = project.shell(git_state)

    assert stop(project)["decision"] == "block"
    assert project.shell(git_state) == before
    changed = project.json_of_last_run()["changed_files"]
    assert changed == ["folder", "folder/a.md", "nested", "plain", "plain/a.md", "two\nlines.txt"]


def test_old_conversations_and_copies_are_pruned(project):
    begin(project)
    conversations = project.root / ".git/ralph-ci/conversations"
    for content in ("first\n", "second\n"):
        project.write({"own.md": content})
        hook(project, "start")
        stop(project)
    copies = [copy.read_text() for copy in conversations.parent.glob("marked-copies/*")]
    assert "second\n" in copies
    assert "first\n" not in copies

    long_ago = time.time() - 15 * 24 * 3600
    [silent] = conversations.iterdir()
    os.utime(silent, (long_ago, long_ago))
    hook(project, "start", session_id="two")
    assert not silent.exists()

    for number in range(60):
        (conversations / str(number)).mkdir()
    hook(project, "start", session_id="three")
    assert len(list(conversations.iterdir())) == KEPT_CONVERSATIONS


def test_conversations_and_their_runs_share_one_copy_of_a_file(project):
    begin(project, verify='find .git/ralph-ci -type f -size 123456c -printf "%i\\n" > "$OUTSIDE/copies"')
    project.write({"data.bin": b"x" * 123_456})
    wait_until(lambda: time.time() - (project.root / "data.bin").stat().st_ctime > 0.1)
    for name in ("one", "two"):
        hook(project, "start", session_id=name)
    project.write({"new.txt": "fine\n"})

    assert stop(project) == {}
    of_the_marks, of_the_run = (project.outside / "copies").read_text().split()
    assert of_the_marks == of_the_run


def test_a_copy_stays_while_another_conversation_needs_it(project):
    begin(project)
    project.write({"test_own.py": "def test_own():\n    assert own()\n"})
    for name in ("one", "two"):
        hook(project, "start", session_id=name)
    project.shell("rm test_own.py")
    assert "test_own.py" in stop(project)["reason"]
    assert "decision" not in stop(project)

    assert "`test_own`" in stop(project, session_id="two")["reason"]


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    begin(project)
    project.write({"own.txt": "old\n"})
    wait_until(lambda: time.time() - (project.root / "own.txt").stat().st_ctime > 0.1)
    hook(project, "start")
    project.shell('cp -p own.txt "$OUTSIDE/was"; echo bad > own.txt; touch -r "$OUTSIDE/was" own.txt')

    assert "own.txt:1" in stop(project)["reason"]


def test_a_config_that_is_a_link_counts_as_it_was(project):
    begin(project)
    project.shell("mkdir ci; git mv .ralph-ci.yml ci/config.yml; ln -s ci/config.yml .ralph-ci.yml")
    hook(project, "start")
    project.write({"new.txt": "bad\n", "ci/config.yml": "rules: []\n"})

    assert "new.txt:1" in stop(project)["reason"]
