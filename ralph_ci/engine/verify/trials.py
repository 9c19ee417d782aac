"""Asking what a check reports on another tree than the work tree, and whether it loads that tree at all."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TypeAlias

from ralph_ci.checks import run_check
from ralph_ci.core.check import CheckOutcome, CheckRequest, TestCase
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.progress import Progress
from ralph_ci.core.trees import FILE, Content, Contents
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.git.changes import all_files, existing
from ralph_ci.system.commands import as_arguments
from ralph_ci.worktree.views import View, Views
from ralph_ci.worktree.views.layer import NoView

# No language loads this. PHP would print it, were it not for the start.
_CANARY = Content(FILE, b"<?php )]} ralph-ci has broken this file in a view, to see whether it is loaded\n")
_numbers = count(1)

CaseId: TypeAlias = tuple[tuple[str, ...], int]
"""Equal for one test in two runs of the same test files: its key, and its place among the cases with that key."""


def cases_of(outcome: CheckOutcome, *results: str) -> dict[CaseId, TestCase]:
    """The cases that ended in one of `results`, or else all."""
    namesakes: Counter[tuple[str, ...]] = Counter()
    cases = {}
    for case in outcome.tests or ():
        namesakes[case.key] += 1
        if not results or case.outcome in results:
            cases[case.key, namesakes[case.key]] = case
    return cases


class Trials:
    """Runs checks in views. No baseline, cache, retry or ledger comes between, and nothing of it is remembered."""

    def __init__(self, context: RunContext, progress: Progress) -> None:
        self._context = context
        self._progress = progress
        self._views = Views(context.repo, context.runner)

    def close(self) -> None:
        self._views.close()

    def run(
        self, scope: LoopScope, check: CheckSpec, files: Contents, doing: str, *, tests: Sequence[str] = ()
    ) -> CheckOutcome:
        """What `check` reports on the work tree with `files` in it. Where no view can be had, that is `broken`.

        `doing` is for the progress display, and `tests` for `{tests}`. The subagent's service runs in the view too.
        """
        number = next(_numbers)
        name = scope.subagent.name
        self._progress.step(name, 0, f"{doing}: {check.name}")
        try:
            with self._views.showing(files) as view:
                folder = self._context.folder / name / f"view-{number:02}"
                site = RoundSite(self._context.repo, view.runner, scope, number=0, serial=0, folder=folder)
                return self._run_in(view, site, check, files, tests)
        except NoView as why:
            return CheckOutcome(broken=str(why))

    def loads(
        self,
        scope: LoopScope,
        check: CheckSpec,
        files: Contents,
        source: Collection[str],
        control: CheckOutcome,
        *,
        tests: Sequence[str] = (),
    ) -> bool:
        """The canary: whether breaking the files `source` stops a test that ran in `control`, the outcome on `files`.

        A check that loads an installed copy reports the same on every tree, and so shows nothing about any.
        """
        broken = {**files, **dict.fromkeys(source, _CANARY)}
        outcome = self.run(scope, check, broken, "seeing whether the view is loaded", tests=tests)
        if outcome.broken or outcome.timed_out:
            return False
        if passed := cases_of(control, "passed"):
            return not passed.keys() <= cases_of(outcome, "passed").keys()
        return not cases_of(control).keys() <= cases_of(outcome).keys()

    def _run_in(
        self, view: View, site: RoundSite, check: CheckSpec, files: Contents, tests: Sequence[str]
    ) -> CheckOutcome:
        repo, workdir = site.repo, site.subagent.workdir

        def present(paths: Collection[str]) -> list[str]:
            laid = [path for path in paths if files.get(path)]
            return sorted([*laid, *existing(repo, [path for path in paths if path not in files])])

        arguments = as_arguments(present(site.scope.files_of(check)), workdir)
        env = self._views.environment(site.prepare_environment(arguments))
        # Or one file that doesn't import keeps all others from running.
        env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} --continue-on-collection-errors --maxfail=0".strip()
        request = CheckRequest(
            runner=view.runner,
            spec=check,
            root=view.root,
            cwd=view.root / workdir,
            env=env,
            files=arguments,
            all_files=lambda: present({*all_files(repo).files, *files}),
            log_file=site.folder / "check.log",
            tests=as_arguments(present(tests), workdir),
        )
        with _served(site, request) as why_not:
            return CheckOutcome(broken=why_not) if why_not else run_check(request)


@contextmanager
def _served(site: RoundSite, request: CheckRequest) -> Iterator[str | None]:
    """Keeps the subagent's service up, if it has one. Gives why it doesn't come up."""
    spec = site.subagent.service
    if spec is None:
        yield None
        return
    from ralph_ci.checks.service import Service  # with it comes httpx

    log_file = site.folder / "service.log"
    service = Service(
        site.runner, spec, cwd=request.cwd, env=request.env, log_file=log_file, timeout=site.subagent.timeout
    )
    try:
        yield service.start()
    finally:
        service.stop()
