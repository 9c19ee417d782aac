"""A run in the middle of someone's unsaved work, and what must hold after any mishap that hits it."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.project import RALPH_CI, Outcome
from tests.proof.observing import differing, files_of, git_state_of

_CONFIG = r"""
rules:
  - {paths: "*.txt", run: [tidy, mend]}
subagents:
  tidy:
    fix: for file in {files}; do text=$(< "$file"); echo "${text//untidy/neat}" > "$file"; done
  mend:
    prompt: Mend the notes.
    write: /notes/
    verify: "! grep -Hn wrong {files}"
  look: {verify: "true"}
protect: .env
"""
# Its first call ruins every kind of unsaved work, a file at a time; its second mends the notes.
_AGENT = """
if [ "$RALPH_LOOP_ROUND" = 1 ]; then
  for file in staged.md unstaged.md both.md untracked.md run.sh .env clean.md new.md; do
    echo ruined > $file; sleep 0.01
  done
  rm -r drafts; chmod -x run.sh; echo back > deleted.md; echo half > notes/new.txt
elif [ "$RALPH_LOOP_ROUND" = 2 ]; then
  for file in notes/*.txt; do echo right > $file; sleep 0.01; done
fi
[ "$RALPH_LOOP_ROUND" = "$HANG_IN_ROUND" ] && sleep 100
answer 0 0
"""
_UNSAVED_WORK = r"""
echo staged > staged.md; echo staged > both.md; git add staged.md both.md
echo 'and more' >> both.md; printf 'unstaged\r\n' > unstaged.md; echo untracked > untracked.md; rm deleted.md
echo '# mine' >> run.sh; chmod 750 run.sh; echo PLACE=here > .env; chmod 600 .env
mkdir drafts; printf '\0\377' > drafts/binary; seq 3000 > drafts/long; ln -s ../clean.md drafts/link
echo 'untidy and wrong' > notes/a.txt; echo wrong > notes/untracked.txt
"""


class Scene:
    def __init__(self, project, *flags):
        """`flags` go to every command."""
        self.project = project
        self._flags = flags
        names = ("staged.md", "unstaged.md", "both.md", "deleted.md", "clean.md", "run.sh", "notes/a.txt")
        project.configure(_CONFIG, _AGENT, {**dict.fromkeys(names, "committed\n"), ".gitignore": ".env\n"})
        project.shell(_UNSAVED_WORK)
        self.files = files_of(project)
        self._git_state = git_state_of(project)

    def run(self, mishap=lambda process: None, wrapper=()):
        """`mishap` is called with the running process."""
        project = self.project
        argv = [*wrapper, RALPH_CI, "run", *self._flags]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, cwd=project.root, env=project.env, **pipes) as process:
            mishap(process)
            output = process.communicate(timeout=120)
        folder = max(project.root.glob(".ralph-ci/runs/*"), default=None)
        return Outcome(subprocess.CompletedProcess(argv, process.returncode, *output), folder)

    def changed(self):
        """A restore that a kill cuts short can leave its draft behind, which is litter."""
        paths = differing(self.files, files_of(self.project))
        return [path for path in paths if not Path(path).name.startswith(".ralph-ci-draft-")]

    def _is_mended(self):
        notes = ["notes/a.txt", "notes/new.txt", "notes/untracked.txt"]
        return self.changed() == notes and all(self.project.read(path) == "right\n" for path in notes)

    def broken_promises(self, outcome):
        """Runs ralph-ci again and undoes the run, as its user would."""
        broken = [f"{name} still runs" for name in survivors(self.project)]
        if outcome.code == 0 and not self._is_mended():
            broken.append("green without the mends")
        if "Traceback" in outcome.stderr and outcome.folder:
            broken.append(f"a traceback: {outcome.stderr[max(0, outcome.stderr.index('Traceback') - 200) :][:900]}")
        unjudged = [] if self._is_mended() else self.changed()
        following = self.project.run("look", *self._flags)
        # The guards refuse the edit of the protected file, where it has stayed.
        if following.code != (".env" in self.changed()):
            return [*broken, f"the next run gave {following}"]
        told = " ".join(following.report["notices"])
        # A run that met an error and could still say so has judged what it left.
        if outcome.code != 1 and not _names_all(told, unjudged):
            broken.append(f"the next run is silent about {unjudged}: {told}")
        self.project.ralph("undo", *re.findall(r"`ralph-ci undo ([\d-]+)`", told), *self._flags)
        now = files_of(self.project)
        broken += [f"`undo` left {path} as {now.get(path)!r:.80}, after: {told}" for path in self.changed()]
        return broken + [f"git's {name} changed" for name in differing(self._git_state, git_state_of(self.project))]


def _names_all(notice, paths):
    more = re.search(r" and (\d+) more", notice)
    return sum(path not in notice for path in paths) <= int(more[1] if more else 0)


def survivors(project, seconds=5):
    """The names of the processes that still work in the project."""
    deadline = time.monotonic() + seconds
    while True:
        names = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                names += [process.name()] * Path(process.cwd()).is_relative_to(project.root)
        if not names or time.monotonic() > deadline:
            return names
        time.sleep(0.02)


def broken_by_signal(scene, outcome, number):
    """A signal that comes while Python starts, or after the reports, ends the process in the system's own way."""
    broken = []
    reported = outcome.folder is not None and (outcome.folder / "run.json").exists()
    if number != 9 and outcome.folder and not reported:
        broken.append("no reports")
    if number != 9 and reported and (outcome.report["exit_code"] not in (0, 128 + number)):
        broken.append(f"run.json has exit code {outcome.report['exit_code']}")
    if outcome.folder and outcome.code not in (0, 128 + number, -number):
        broken.append(f"exit {outcome.code}")
    return broken + scene.broken_promises(outcome)
