"""A round's first step: the subagent's `fix` commands."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from ralph_ci.core.config import CommandLine, Subagent, command_text, uses_placeholder
from ralph_ci.core.progress import Progress
from ralph_ci.core.runner import Command
from ralph_ci.core.text import one_line
from ralph_ci.core.trees import Edits, FileState
from ralph_ci.engine.review.edit_review import Review
from ralph_ci.engine.review.gate import FIX_COMMAND, EditGate, Editor
from ralph_ci.engine.site import RoundSite
from ralph_ci.engine.work_tree import WorkTree, differing_paths
from ralph_ci.system.capture import Capture
from ralph_ci.system.commands import argv_for, file_groups, why_it_did_not_start


class FixResult(NamedTuple):
    ran: bool = False
    """False where no command had files left."""
    fatal: str | None = None
    """Why a command could not do its work. A non-zero exit is no such reason: the checks decide."""
    review: Review = Review()


def may_share_scans(subagent: Subagent) -> bool:
    """Whether its `fix` commands are told their batch, and so can be expected to keep to it."""
    return bool(subagent.fix) and all(uses_placeholder(command, "files") for command in subagent.fix)


class Fixer:
    """Runs `fix` commands, and shows their edits to the gate.

    That takes a scan of the whole tree before them and one after, which the batches of one round share.
    """

    def __init__(self, tree: WorkTree, edit_gate: EditGate, progress: Progress) -> None:
        self._tree = tree
        self._edit_gate = edit_gate
        self._progress = progress
        self._straying: set[str] = set()
        """The subagents whose commands were seen to write outside their batch."""

    def fix(self, sites: Sequence[RoundSite]) -> list[FixResult]:
        """`sites` are those of one subagent."""
        subagent = sites[0].subagent
        if not sites[0].cwd.is_dir():
            fatal = f"`workdir`: there is no folder {subagent.workdir}. Give its path from the repository's root."
            return [FixResult(fatal=fatal) for _ in sites]
        if not subagent.fix or self._tree.fault:
            return [FixResult() for _ in sites]
        if len(sites) > 1 and may_share_scans(subagent) and subagent.name not in self._straying:
            return self._fix_together(sites)
        return [self._fix_alone(site) for site in sites]

    def _fix_alone(self, site: RoundSite) -> FixResult:
        edits = self._edit_gate.begin(FIX_COMMAND, [Editor(site)])
        if edits is None:
            return FixResult()
        result = run_fix_commands(site, self._progress)
        if not result.ran:
            self._tree.end_editing()
            return result
        [review] = self._edit_gate.admit(edits)
        return result._replace(review=review)

    def _fix_together(self, sites: Sequence[RoundSite]) -> list[FixResult]:
        """Each batch's files are read around its commands. The scan must show just what those readings do."""
        edits = self._edit_gate.begin(FIX_COMMAND, [Editor(site) for site in sites])
        if edits is None:
            return [FixResult() for _ in sites]
        results = []
        expected: dict[str, tuple[FileState | None, FileState | None]] = {}
        for site in sites:
            before = self._tree.read_states(site.scope.files)
            results.append(FixResult() if self._tree.look_at_head() else run_fix_commands(site, self._progress))
            after = self._tree.read_states(site.scope.files)
            expected.update((path, (before[path], after[path])) for path in differing_paths(before, after))
        reviews = self._edit_gate.admit(edits)
        results = [result._replace(review=review) for result, review in zip(results, reviews, strict=True)]

        accepted = {path: edit for review in reviews for path, edit in review.accepted.items()}
        strays = {path: edit for path, edit in accepted.items() if expected.get(path) != (edit.old, edit.new)}
        if not strays and expected.keys() == accepted.keys():
            return results
        # Nobody knows whose they are, so they count against each. Alone, a batch shows what it still changes.
        self._straying.add(sites[0].subagent.name)
        return [self._fix_again(site, result, strays) for site, result in zip(sites, results, strict=True)]

    def _fix_again(self, site: RoundSite, first: FixResult, strays: Edits) -> FixResult:
        second = first._replace(review=Review()) if first.fatal else self._fix_alone(site)
        accepted = {**first.review.accepted, **strays}
        # A file that is as it was stays among them, or a command that undoes itself would seem to be done.
        for path, edit in second.review.accepted.items():
            accepted[path] = accepted[path].then(edit) if path in accepted else edit
        violations = dict.fromkeys([*first.review.violations, *second.review.violations])
        review = second.review._replace(accepted=accepted, violations=tuple(violations))
        return FixResult(first.ran or second.ran, second.fatal, review)


def run_fix_commands(site: RoundSite, progress: Progress) -> FixResult:
    """Runs the commands in order, up to the first that can't start or doesn't end."""
    ran = False
    for command in site.subagent.fix:
        # An earlier command may have deleted files.
        files = site.arguments(site.scope.files)
        if next(file_groups(command, files), None) is None:
            continue
        ran = True
        fatal = _run(command, files, site, progress)
        if fatal:
            return FixResult(ran=True, fatal=fatal)
    return FixResult(ran=ran)


def _run(command: CommandLine, files: tuple[str, ...], site: RoundSite, progress: Progress) -> str | None:
    """Gives the reason why `command` could not do its work, if there is one."""
    shown = one_line(command_text(command), 80)
    timeout = site.subagent.timeout
    progress.step(site.subagent.name, site.serial, f"fixing: {shown}")
    env = site.prepare_environment(files)
    deadline = time.monotonic() + timeout
    with Capture(site.folder / "fix.log") as output:
        for group in file_groups(command, files):
            call = Command("fix", argv_for(command, {"files": group}), site.cwd, env)
            ending = site.runner.run(call, timeout=deadline - time.monotonic(), on_stdout=output.feed)
            if ending.could_not_start:
                return why_it_did_not_start(command, ending, output.text())
            if ending.refusal:
                return f"`{shown}` failed. {ending.refusal}"
            if ending.timed_out:
                return f"`{shown}` did not end within {timeout:g} s. Raise `timeout`, or speed it up."
    return None
