"""Asking what a check reports on another tree than the work tree, and whether it loads that tree at all."""

import posixpath
import re
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, cached_property
from itertools import count, islice
from typing import TYPE_CHECKING, TypeAlias

from ralph_ci.checks import run_check
from ralph_ci.core.check import UNPARSED, CheckOutcome, CheckRequest, TestCase
from ralph_ci.core.config import CheckSpec
from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import GuardPolicy
from ralph_ci.core.progress import Progress
from ralph_ci.core.regex import regex
from ralph_ci.core.trees import FILE, Content, Contents
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.site import LoopScope, RoundSite
from ralph_ci.git.changes import all_files, existing
from ralph_ci.guards.naming import is_code
from ralph_ci.system.commands import as_arguments

if TYPE_CHECKING:  # most runs ask for no view
    from ralph_ci.worktree.views import View, Views

# No language loads this. PHP would print it, were it not for the start.
_CANARY = Content(FILE, b"<?php )]} ralph-ci has broken this file in a view, to see whether it is loaded\n")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "composer.json", "go.mod", "Cargo.toml", "pom.xml")
_PASSING_DETAILS = regex(
    r"""\b\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d[\d:.]* | \b\d\d:\d\d:\d\d[.\d]*
      | datetime\.datetime\([\d,\ ]+ | \b1\d{9}(\.\d+|\d{3})?\b
      | \b\d+(\.\d+)?\ ?(ns|µs|us|ms|s|secs?|seconds?)\b
      | \b0x[0-9a-f]{6,} | \bid='\d+' | (localhost|127\.0\.0\.1):\d+
      | (/private)?(/var)?/(tmp|folders)\b[^\s'"]* | [^\s'"]*pytest-\d+[^\s'"]*""",
    re.VERBOSE,
)
_MOST_BROKEN = 2_000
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
        self._cleanup = ExitStack()

    def close(self) -> None:
        self._cleanup.close()

    @cached_property
    def _views(self) -> "Views":
        from ralph_ci.worktree.views import Views

        return self._cleanup.enter_context(closing(Views(self._context.repo, self._context.runner)))

    def run(
        self, scope: LoopScope, check: CheckSpec, files: Contents, doing: str, *, tests: Sequence[str] = ()
    ) -> CheckOutcome:
        """What `check` reports on the work tree with `files` in it. Where no view can be had, that is `broken`.

        `doing` is for the progress display, and `tests` for `{tests}`. The subagent's service runs in the view too.
        """
        from ralph_ci.worktree.views.layer import NoView

        number = next(_numbers)
        name = scope.subagent.name
        self._progress.step(name, 0, f"{doing}: {check.name}")
        try:
            with self._views.showing(files, to_ourselves=check.builtin is not None) as view:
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
        # With no test that passed, only the failures can tell.
        if _breaks_off(outcome) and not _breaks_off(control):
            return True
        return not _failures(control) <= _failures(outcome)

    def unloaded_source(self, scope: LoopScope, check: CheckSpec, files: Contents, control: CheckOutcome) -> list[str]:
        """The source among `files` that the tests of `control`, the outcome on them, may have taken from elsewhere.

        No test need load the file itself, so its whole package is broken. One with no file of `scope` is another's.
        """
        from ralph_ci.guards.sides import serves_the_tests  # with it come the guards, which a hook may not need

        # A report whose cases lie in no code may be of a check that reads no source on any tree.
        if not (files and any(is_code(case.path) for case in cases_of(control, "passed").values())):
            return []
        policy = GuardPolicy(test_paths=self._context.config.test_paths)
        code = [path for path in sorted({*all_files(self._context.repo).files, *files}) if is_code(path)]
        own = set(scope.subagent_files)
        unloaded = []
        for package in self.by_package(code):
            differing = [path for path in package if path in files and not serves_the_tests(path, policy)]
            if differing and not (own and own.isdisjoint(package)):
                others = (path for path in package if not serves_the_tests(path, policy))
                if not self.loads(scope, check, files, {*differing, *islice(others, _MOST_BROKEN)}, control):
                    unloaded += differing
        return unloaded

    def by_package(self, paths: Iterable[str]) -> list[list[str]]:
        """`paths` by their nearest manifests. In a workspace, one package may come from the view and another not."""

        @cache
        def package_of(folder: str) -> str:
            is_package = not folder or any((self._context.repo.root / folder / name).exists() for name in _MANIFESTS)
            return folder if is_package else package_of(posixpath.dirname(folder))

        packages: dict[str, list[str]] = {}
        for path in paths:
            packages.setdefault(package_of(posixpath.dirname(path)), []).append(path)
        return list(packages.values())

    def _run_in(
        self, view: "View", site: RoundSite, check: CheckSpec, files: Contents, tests: Sequence[str]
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
            outcome = CheckOutcome(broken=why_not) if why_not else run_check(request)
        # As it would read in the work tree.
        excerpts = {found: text.replace(str(view.root), str(repo.root)) for found, text in outcome.excerpts.items()}
        return outcome._replace(excerpts=excerpts)


def added_failures(outcome: CheckOutcome, without: CheckOutcome) -> list[Finding]:
    """The failures that `outcome` has more often. Of two that are alike, such as long lines, either may be new."""

    def key(finding: Finding) -> object:
        # Output that couldn't be read may hold times and a view's path, so all such failures are alike.
        return UNPARSED if finding.rule == UNPARSED else finding.key

    added = Counter(map(key, outcome.failures)) - Counter(map(key, without.failures))
    return [finding for finding in outcome.failures if key(finding) in added]


def without_passing_details(text: str) -> str:
    """A failure's text without what differs from run to run: times, addresses and temporary paths."""
    return _PASSING_DETAILS.sub("…", text.replace(tempfile.gettempdir(), "/tmp"))


def _failures(outcome: CheckOutcome) -> set[str]:
    return {without_passing_details(finding.message) for finding in outcome.findings}


def _breaks_off(outcome: CheckOutcome) -> bool:
    return any(finding.rule == UNPARSED for finding in outcome.findings)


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
