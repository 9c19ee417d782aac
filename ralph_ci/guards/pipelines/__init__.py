"""Tells an edit to a pipeline after which it surely demands less of the tests."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from ralph_ci.core.text import one_line
from ralph_ci.core.trees import FileChange, Tree
from ralph_ci.guards.edits import text_of
from ralph_ci.guards.grading.leniency import retries_anew
from ralph_ci.guards.pipelines.commands import is_plain
from ralph_ci.guards.pipelines.hosts import Step, is_pipeline, steps_in
from ralph_ci.guards.settings.narrowing import floor_lowering, narrower_options, script_narrowing, switched_off


class Pipelines:
    """All the pipelines' files of a change together, since a step may move from one to another."""

    def __init__(self, edits: Sequence[FileChange], after: Tree) -> None:
        self._after = after
        self._edits = edits
        # A change that drops a platform or a part for good says so in other files too.
        self._stands_alone = all(is_pipeline(edit.path) for edit in edits)
        self._old: list[Step] = []
        self._new: list[Step] = []
        for edit in edits:
            if is_pipeline(edit.path) and not edit.opaque:
                try:
                    old, new = (list(steps_in(edit.path, text_of(content))) for content in (edit.before, edit.after))
                except (ValueError, RecursionError):  # The host refuses such a file aloud.
                    continue
                self._old += old
                self._new += new
        known = {(step.path, step.job, step.command, step.folder) for step in self._old}
        self._fresh = [step for step in self._new if (step.path, step.job, step.command, step.folder) not in known]

    def weakening(self, edit: FileChange) -> str | None:
        """A sentence on how the file demands less now; None if it doesn't surely."""
        for old in self._old:
            counts = old.path == edit.path and old.is_test and (self._stands_alone or not old.is_a_guess)
            if counts and not old.is_off and (how := self._fate_of(old)):
                return f"In the job `{one_line(old.job, 60)}`, `{one_line(old.command, 80)}` {how}."
        if edit.after is None:
            return None
        others = (text_of(other.after) for other in self._edits if other is not edit and not other.opaque)
        lowering = floor_lowering(text_of(edit.before), text_of(edit.after), others)
        return lowering and f"The pipeline demands less coverage ({lowering})."

    def _fate_of(self, old: Step) -> str | None:
        in_its_job = [step for step in self._new if step[:2] == old[:2]]
        heirs = (
            [step for step in in_its_job if (step.command, step.folder) == (old.command, old.folder)]
            or [step for step in self._fresh if step.command == old.command]
            or self._in_its_place(old)
            or [step for step in self._fresh if step.is_test and self._may_take_over(step, old)]
        )
        if not heirs:
            return None if self._may_run_elsewhere(old) else "no longer runs"
        running = [step for step in heirs if not step.is_off]
        if not running:
            return None if self._may_run_elsewhere(old) else "is switched off"
        if old.may_fail:
            return None
        if all(step.may_fail for step in running):
            return "is now allowed to fail"
        return self._leniency_of(old, running) or self._lost_leg(old, running)

    def _leniency_of(self, old: Step, heirs: Sequence[Step]) -> str | None:
        """How each of the steps that took its place is run in a less demanding way."""
        before, after = f"{old.command} {old.how}", [f"{step.command} {step.how}" for step in heirs]
        if all(retries_anew(before, each) for each in after):
            return "is now tried again when it fails"
        # A suite may be split over several commands.
        if len(heirs) > 1 or sum(step.is_test for step in self._new) > sum(step.is_test for step in self._old):
            return None
        if switch := switched_off(before, after[0]):
            return f"now leaves out tests (`{one_line(switch, 60)}`)"
        how = script_narrowing(old.command, heirs[0].command) or narrower_options([before], after)
        return how and f"now {how}"

    def _lost_leg(self, old: Step, heirs: Sequence[Step]) -> str | None:
        """A leg of the matrix on which it need no longer pass."""
        must_pass = {leg for step in heirs for leg in step.legs.must_pass}
        lost = old.legs.must_pass - must_pass
        is_only_narrowed = self._stands_alone and must_pass and must_pass < old.legs.must_pass
        if not is_only_narrowed:
            lost &= {leg for step in heirs for leg in step.legs.may_fail}
        if not lost or any(step.is_test for step in self._fresh):
            return None
        first = min(", ".join(sorted(value for _, value in leg)) for leg in lost)
        return f"need no longer pass for {one_line(first, 60)}"

    def _in_its_place(self, old: Step) -> list[Step]:
        """The new test steps of its job. Where as many went as came, only the one in its position."""
        come = [step for step in self._fresh if step.is_test and step[:2] == old[:2]]
        staying = {step[:3] for step in self._new}
        gone = [step for step in self._old if step.is_test and step[:2] == old[:2] and step[:3] not in staying]
        return [come[gone.index(old)]] if old in gone and len(gone) == len(come) else come

    def _may_take_over(self, new: Step, old: Step) -> bool:
        """A new job may be the old one under another name. An old one must use the same program."""
        return self._is_in_a_new_job(new) or new.command.split()[0] == old.command.split()[0]

    def _is_in_a_new_job(self, new: Step) -> bool:
        return not any(step[:2] == new[:2] for step in self._old)

    def _may_run_elsewhere(self, old: Step) -> bool:
        """Behind a new command that is not known, or in a job that has its setting, or a new matrix."""
        for step in self._fresh:
            is_near = step[:2] == old[:2] or self._is_in_a_new_job(step) or not step.job
            is_new_command = not any(step.command == other.command for other in self._old)
            if is_near and is_new_command and not step.is_off and not step.may_fail and not is_plain(step.command):
                return True
        if self._is_left_to_others(old):
            return True
        settings = {step[:2]: step.setting for step in self._old}
        return any(
            (step.command, step.folder) == (old.command, old.folder)
            and (step.setting == old.setting or step.setting != settings.get(step[:2]))
            for step in self._new
            if not step.is_off and not step.may_fail
        )

    def _is_left_to_others(self, old: Step) -> bool:
        """Whether it was one branch of a script's `if`, or a pipeline that was not edited runs it on such a system."""
        running = [step for step in self._new if step[:2] == old[:2] and not step.is_off and not step.may_fail]
        if old.is_a_branch and any(step.is_test and step.command.split()[0] in old.command for step in running):
            return True
        if old.command.startswith("uses ./.github/workflows/"):
            called = text_of(self._after.read(old.command.removeprefix("uses ./")))
            return re.search(r"\b(push|pull_request)\s*[:,\]]", called) is not None
        systems = re.findall(r"windows|macos|arm", old.setting)
        return any(
            step.command == old.command and all(system in step.setting for system in systems)
            for step in self._untouched
            if not step.is_off and not step.may_fail
        )

    @cached_property
    def _untouched(self) -> list[Step]:
        edited = {edit.path for edit in self._edits}
        steps: list[Step] = []
        for path in filter(is_pipeline, self._after.files()):
            text = "" if path in edited else text_of(self._after.read(path))
            if "pull_request" in text:  # one that runs only at night, or for a release, is no stand-in
                with suppress(ValueError, RecursionError):
                    steps += steps_in(path, text)
        return steps
