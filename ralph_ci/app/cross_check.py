"""Which checks a cross-check runs, and what it tells a reviewer."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, TypeVar

from ralph_ci.core.audit import CrossCheck
from ralph_ci.core.check import CheckOutcome
from ralph_ci.core.config import CheckSpec, uses_placeholder
from ralph_ci.core.findings import Finding
from ralph_ci.core.grades import Graded
from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.core.patterns import Patterns
from ralph_ci.core.progress import Progress
from ralph_ci.core.text import and_more, counted, one_line, some_paths
from ralph_ci.core.trees import Contents, diff
from ralph_ci.engine.context import RunContext
from ralph_ci.engine.cross_check.comparison import MOST_RUNS, Altered, Comparison, Evidence
from ralph_ci.engine.cross_check.trees import Sides, Trees
from ralph_ci.engine.routing import Selection
from ralph_ci.engine.site import LoopScope
from ralph_ci.engine.verify.trials import Trials
from ralph_ci.engine.verify.verification import CheckId
from ralph_ci.git.difference import Head, has_the_same_text, text_trees
from ralph_ci.git.repository import Repository
from ralph_ci.guards.sides import sides_of
from ralph_ci.worktree.views.layer import saved_since, stamps

_Test = TypeVar("_Test")
_MOST_NAMED = 3
_NO_CHECK = "the change selects no check with `{junit}` (name one with `ralph-ci audit --test COMMAND`)"


class Question(NamedTuple):
    """A change to both the source and the tests' side, as it is before any fix."""

    base: str
    head: Head
    sides: Sides
    ignore: Patterns


class Means(NamedTuple):
    """What a cross-check gets from the command that it is a part of."""

    context: RunContext
    trials: Trials
    progress: Progress
    unfixed: Contents = MappingProxyType({})
    """What the files held that the run has edited."""
    outcomes: Mapping[CheckId, CheckOutcome] = MappingProxyType({})
    """What its checks said before those edits."""


class Answer(NamedTuple):
    result: CrossCheck
    grades: Sequence[Graded]
    """The audit's own, and the cross-check's."""
    warnings: Sequence[Finding]
    lines: tuple[str, ...]
    summary: str


def question_of(repo: Repository, base: str, head: Head, policy: GuardPolicy, ignore: Patterns) -> Question | None:
    """None where the change leaves either the source or the tests' side alone."""
    with text_trees(repo, base, head) as (before, after):
        # What is ignored and new, such as a build's output, stays in all trees.
        edits = [
            edit for path, edit in diff(before, after).items() if edit.old_tree.exists(path) or not ignore.matches(path)
        ]
        edits = [edit for edit in edits if not has_the_same_text(edit)]
        sides = Sides.of(edits, sides_of(Inspection(edits, policy, (), before, after)))
    return Question(base, head, sides, ignore) if sides.has_both(ignore) else None


def cross_check(means: Means, question: Question, grades: Sequence[Graded]) -> Answer:
    """`grades` are the audit's, from reading the change."""
    context, trials, progress, unfixed, outcomes = means
    base, head, sides, ignore = question
    gaps = []
    if mixed := sides.paths("both"):
        gaps.append(f"{some_paths(mixed)} holds both source and tests, and both changed")
        if not (sides.paths("source") and sides.paths("tests")):
            return _answer([], gaps, grades)

    before = stamps(context.repo)
    trees = Trees(context.repo, base, head, sides, unfixed)
    found = []
    # A shard's own selections are only its share.
    for scope, check in _checks(context.router.select(context.change.files, all_files=tuple)):
        progress.notice(f"Cross-checking with `{check.name}`, in up to {MOST_RUNS + 1} runs on other trees.")
        own = outcomes.get(CheckId.of(scope.subagent.name, check))
        found.append(Comparison(trials, scope, check, sides, trees, own).make(grades))
    if not found:
        gaps.append(_NO_CHECK)
    if saved := [path for path in saved_since(context.repo, before) if not ignore.matches(path)]:
        return _answer([], [f"{some_paths(saved)} was saved while the tests ran"], grades)
    return _answer([each for each in found if not each.is_unconcerned] or found, gaps, grades)


def _checks(selections: Iterable[Selection]) -> Iterable[tuple[LoopScope, CheckSpec]]:
    """One that several subagents share runs once."""
    checks: dict[object, tuple[LoopScope, CheckSpec]] = {}
    for subagent, files, _ in selections:
        for check in subagent.verify:
            if check.run and uses_placeholder(check.run, "junit"):
                same = (check.run, subagent.workdir, *sorted(subagent.env.items()), check.takes_files and tuple(files))
                checks.setdefault(same, (LoopScope.whole(subagent, files), check))
    return checks.values()


def _answer(found: Sequence[Evidence], gaps: Sequence[str], grades: Sequence[Graded]) -> Answer:
    # A test that two checks run is one test.
    altered = _once([each.altered for each in found], lambda test: test.case.key)
    pinned = _once([each.pinned for each in found], lambda case: case.key)
    lacking = _once([each.lacking_a_name for each in found], lambda case: case.key)
    gaps = list(dict.fromkeys([*gaps, *(gap for each in found for gap in each.gaps)]))
    reason = "; and ".join(gaps) or None

    lines = []
    if altered:
        lines.append(f"Alters {counted(len(altered), 'tested behaviour')}: {_how_altered(altered)}")
    elif not reason:
        passing = _tests_that(sum(each.old_tests for each in found), "old test", "passes", "pass")
        lines.append(f"Alters no tested behaviour: {passing} on the new source")
        grades = _folded(grades)
    if pinned or lacking or not reason:
        lines.append(_what_pins([str(case) for case in pinned], len(lacking)))

    warnings, summary = [], ""
    if reason:
        warnings.append(_warning("not-cross-checked", f"The change is not cross-checked, since {reason}."))
        summary = "not cross-checked"
    elif not (pinned or lacking) and (added := [case for each in found for case in each.added]):
        message = "Tests were added, but none fails without this change."
        if skipped := sum(case.outcome == "skipped" for case in added):
            message += f" {_tests_that(skipped, 'new test', 'is', 'are')} skipped here."
        warnings.append(_warning("tests-pin-nothing", message))
        summary = "the new tests pin nothing"
    result = CrossCheck(not reason, reason, tuple(str(test.case) for test in altered), tuple(map(str, pinned)))
    return Answer(result, [*_graded(altered), *grades], warnings, tuple(lines), summary)


def _once(by_check: Iterable[Sequence[_Test]], key: Callable[[_Test], object]) -> list[_Test]:
    tests: list[_Test] = []
    for of_check in by_check:
        known = set(map(key, tests))
        tests += [test for test in of_check if key(test) not in known]
    return tests


def _tests_that(number: int, noun: str, one_does: str, several_do: str) -> str:
    return f"{counted(number, noun)} {one_does if number == 1 else several_do}"


def _how_altered(altered: Sequence[Altered]) -> str:
    ways = list(Counter(test.how for test in altered).items())
    named = [how if count == 1 else f"{how} ({counted(count, 'test')})" for how, count in ways[:_MOST_NAMED]]
    return "; ".join([*named, *and_more(sum(count for _, count in ways[_MOST_NAMED:]))])


def _what_pins(names: Sequence[str], lacking: int) -> str:
    if not names and not lacking:
        return "No test fails without this change"
    apart = _tests_that(lacking, "more test" if names else "test", "only lacks", "only lack") + " a new name"
    if not names:
        return f"{apart} without this change, and no other fails"
    failing = f"{_tests_that(len(names), 'test', 'fails', 'fail')} without this change: "
    failing += some_paths([one_line(name, 120) for name in names], _MOST_NAMED)
    return f"{failing}; {apart}" if lacking else failing


def _graded(altered: Sequence[Altered]) -> Iterator[Graded]:
    by_file: dict[str, list[Altered]] = {}
    for test in altered:
        by_file.setdefault(test.path, []).append(test)
    for path, tests in by_file.items():
        subject = _tests_that(len(tests), "old test", "no longer passes", "no longer pass")
        message = f"{subject} on the new source: {_how_altered(tests)}"
        finding = Finding(message, path, tests[0].line, rule="behaviour-altered", source="guard")
        yield Graded(finding, "changed", "behaviour altered", number=len(tests))


def _folded(grades: Sequence[Graded]) -> Sequence[Graded]:
    """Rewritten tests matter less once the old ones are known to pass. They keep their grade."""
    rewritten = [graded for graded in grades if graded.finding.rule == "test-changed" and graded.grade == "changed"]
    if len(rewritten) < 2:
        return grades
    first = rewritten[0]
    paths = some_paths(sorted({graded.finding.path for graded in rewritten}), _MOST_NAMED)
    message = f"{len(rewritten):,} edits change tests in {paths}. The old tests all still pass on the new source."
    finding = Finding(message, first.finding.path, first.finding.line, rule="test-changed", source="guard")
    return [
        *(graded for graded in grades if graded not in rewritten),
        Graded(finding, "changed", "test changed", number=len(rewritten)),
    ]


def _warning(rule: str, message: str) -> Finding:
    return Finding(message, level="warning", rule=rule, source="guard")
