"""Everything that is proposed for a repository."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ralph_ci.core.patterns import literal_pattern
from ralph_ci.core.text import some_paths
from ralph_ci.init.flake8 import flake8_exclusions
from ralph_ci.init.linters import LINTERS, Linter, is_set_up, other_tools, verify_command
from ralph_ci.init.locale_files import translations
from ralph_ci.init.node_suites import only_calls_its_members
from ralph_ci.init.programs import from_path, locate
from ralph_ci.init.projects import JAVASCRIPT, Folder, Project, find_projects
from ralph_ci.init.proposal import Keys, LeftOut, Proposal, Suite
from ralph_ci.init.screens import screens
from ralph_ci.init.suite_paths import paths_of_tests
from ralph_ci.init.suites import has_make_target, suites_of

_CONFLICTS = Proposal(
    name="conflicts",
    purpose="No merge conflict may be left in a file. Put your own checks beside this one",
    paths=["*"],
    keys={"verify": "! grep -sIHnE '^(<{7}|>{7}) ' {files}"},
)
_LONGEST_PREFIX = 60


class Detection(NamedTuple):
    proposals: list[Proposal]
    """At least one of them has no obstacle."""
    left_out: list[LeftOut]


def detect(repo: Folder, subagent_files: Collection[str]) -> Detection:
    projects, left_out = find_projects(repo)
    suites = _suites_by_project(projects)
    proposals = [
        *_linter_proposals(repo, projects),
        *translations(repo),
        *_test_proposals(repo, projects, suites),
        *screens(repo),
    ]
    if all(proposal.obstacle for proposal in proposals):
        proposals.insert(0, _CONFLICTS)
    proposals = _with_free_names(proposals, subagent_files)
    for name in sorted(subagent_files):
        own = Proposal(name=name, purpose="Your subagent file", paths=["src/"], keys={}, obstacle="set its paths")
        proposals.append(own)
    return Detection(proposals, [*left_out, *_without_a_check(projects, suites)])


def _with_free_names(proposals: Sequence[Proposal], subagent_files: Collection[str]) -> list[Proposal]:
    """A subagent takes its prompt from the file of its name, and would then need an agent."""
    taken = set(subagent_files)
    renamed = []
    for proposal in proposals:
        name = f"{proposal.name}-check" if proposal.name in subagent_files else proposal.name
        number = 1
        while name in taken:
            number += 1
            name = f"{proposal.name}-{number}"
        taken.add(name)
        renamed.append(proposal._replace(name=name))
    return renamed


def _in_project(proposal: Proposal, project: Project, projects: Sequence[Project]) -> Proposal:
    """Gives the proposal for a sub-project its name and its `workdir`."""
    if not project.name:
        return proposal
    prefix = posixpath.basename(project.name)
    namesakes = {other.name for other in projects if posixpath.basename(other.name) == prefix}
    if len(namesakes) > 1:
        prefix = project.name
    prefix = re.sub(r"[^a-z0-9]+", "-", prefix.lower())[-_LONGEST_PREFIX:].strip("-") or "project"
    return proposal._replace(
        name=f"{prefix}-{proposal.name}",
        keys={"workdir": project.name, **proposal.keys},
        keys_with_agent=proposal.keys_with_agent and {"workdir": project.name, **proposal.keys_with_agent},
    )


def _folder_patterns(projects: Sequence[Project]) -> list[str]:
    return sorted({f"{literal_pattern(project.name)}/" for project in projects})


def _linter_proposals(repo: Folder, projects: Sequence[Project]) -> Iterator[Proposal]:
    for linter in LINTERS:
        users = [project for project in projects if is_set_up(project, linter)]
        for project in users:
            paths = [project.pattern(pattern) for pattern in linter.paths]
            exclude = _folder_patterns([other for other in users if project.holds(other)])
            if linter.program == "flake8":
                exclude += flake8_exclusions(project)
            if repo.select(*paths, *(f"!{pattern}" for pattern in exclude)):
                proposal = _linter_proposal(project, linter, paths)._replace(exclude=exclude)
                yield _in_project(proposal, project, projects)


def _linter_proposal(project: Project, linter: Linter, paths: Sequence[str]) -> Proposal:
    keys = {}
    if linter.fix:
        keys["fix"] = locate(project, linter.program).with_arguments(linter.fix).text
    verify = verify_command(project, linter)
    keys["verify"] = verify.text
    return Proposal(
        name=linter.program,
        purpose=f"{linter.program}, with no model",
        paths=paths,
        keys=keys,
        obstacle=verify.obstacle,
        notes=verify.notes,
    )


def _suites_by_project(projects: Sequence[Project]) -> dict[Project, list[Suite]]:
    """The projects that have tests."""
    suites = {project: suites_of(project) for project in projects}
    tested = [project for project in projects if suites[project]]
    for project in list(tested):
        has_tested_members = any(project.holds(other) and other.toolchain is JAVASCRIPT for other in tested)
        if project.toolchain is JAVASCRIPT and has_tested_members and only_calls_its_members(project):
            tested.remove(project)
    return {project: suites[project] for project in tested}


def _test_proposals(
    repo: Folder, projects: Sequence[Project], suites: dict[Project, list[Suite]]
) -> Iterator[Proposal]:
    if not suites and has_make_target(repo, "test"):
        yield _test_proposal("tests", Suite("make", [from_path("make").with_arguments("test")]), ["*"])
    suites_in_folder = Counter(project.name for project in suites for _suite in suites[project])
    for project in suites:
        paths = paths_of_tests(repo, project, projects)
        exclude = _folder_patterns([other for other in suites if _is_tested_apart(other, project, paths)])
        for suite in suites[project]:
            name = f"{suite.runner}-tests" if suites_in_folder[project.name] > 1 else "tests"
            proposal = _test_proposal(name, suite, paths)._replace(exclude=exclude)
            yield _in_project(proposal, project, projects)


def _is_tested_apart(inner: Project, outer: Project, outer_paths: Sequence[str]) -> bool:
    """Whether `inner`, which has tests of its own, holds nothing that the tests of `outer` rest on."""
    if not outer.holds(inner):
        return False
    if inner.toolchain is outer.toolchain:
        is_a_dependency = inner.pattern(inner.toolchain.sources) in outer_paths
        return not is_a_dependency
    return not inner.select(outer.toolchain.sources)


def _test_proposal(name: str, suite: Suite, paths: Sequence[str]) -> Proposal:
    keys: Keys = {"verify": [command.text for command in suite.commands], "retries": 1}
    return Proposal(
        name=name,
        purpose="The tests must pass",
        paths=paths,
        keys=keys,
        keys_with_agent={"uses": "fix-tests", **keys},
        obstacle=next((command.obstacle for command in suite.commands if command.obstacle), None),
        notes=[note for command in suite.commands for note in command.notes],
        slow=suite.slow,
    )


def _without_a_check(projects: Sequence[Project], suites: dict[Project, list[Suite]]) -> Iterator[LeftOut]:
    untested = []
    for project in projects:
        is_covered = any(other.holds(project) and other.toolchain is project.toolchain for other in suites)
        if project.name and project not in suites and not is_covered and project.select(project.toolchain.sources):
            untested.append(project.name)
    if untested:
        yield LeftOut(f"tests for {some_paths(untested, 5)}", "none were found")
    tools = sorted({tool for project in projects for tool in other_tools(project)})
    if tools:
        yield LeftOut(", ".join(tools), "init has no command for this; add yours as a `verify`")
