"""The files whose change must run a project's tests."""

from collections.abc import Sequence

from ralph_ci.core.patterns import literal_pattern
from ralph_ci.init.programs import node_dependencies, python_dependencies
from ralph_ci.init.projects import JAVA, JAVASCRIPT, PHP, PYTHON, Folder, Project
from ralph_ci.init.suites import phpunit_settings

_TEST_DATA = "test/ tests/ spec/ __tests__/ testdata/ test_data/ fixtures/ __fixtures__/ __mocks__/ *.snap".split()


def paths_of_tests(repo: Folder, project: Project, projects: Sequence[Project]) -> list[str]:
    """Its sources, manifests, lock files, settings and test data, and the sources of the projects that it uses."""
    toolchain = project.toolchain
    patterns = [toolchain.sources, toolchain.dependencies]
    patterns += [pattern for pattern in (*toolchain.settings, *_TEST_DATA) if project.select(pattern)]
    if toolchain is JAVA:
        patterns.append("src/")
    paths = [project.pattern(pattern) for pattern in patterns]
    if toolchain is PHP and (settings := phpunit_settings(project)) and not settings.startswith("phpunit"):
        paths.append(project.pattern(literal_pattern(settings)))
    paths += _shared_files(repo, project)
    for used in _projects_used_by(project, projects):
        paths += [used.pattern(toolchain.sources), used.pattern(toolchain.dependencies)]
    return paths


def _shared_files(repo: Folder, project: Project) -> list[str]:
    """A workspace keeps the lock file, and some settings, above its members."""
    toolchain = project.toolchain
    own_locks = [path for path in project.select(f"/{toolchain.dependencies}") if "lock" in path]
    if own_locks:
        return []
    names = [pattern for pattern in (toolchain.dependencies, *toolchain.settings) if not pattern.endswith("/")]
    files = []
    for above in project.upwards()[1:]:
        files += repo.select(*(above.pattern(f"/{pattern}") for pattern in names))
    return [literal_pattern(path) for path in files]


def _projects_used_by(project: Project, projects: Sequence[Project]) -> list[Project]:
    """The repository's other projects that it depends on, directly or through others."""
    by_package = {_package_name(other): other for other in projects if other.toolchain is project.toolchain}
    reached = [project]
    for user in reached:  # the list grows meanwhile
        for package in sorted(_dependencies(user)):
            used = by_package.get(package)
            if used and used not in reached:
                reached.append(used)
    return reached[1:]


def _package_name(project: Project) -> str:
    if project.toolchain is JAVASCRIPT:
        return str(project.table("package.json").get("name", ""))
    if project.toolchain is PYTHON:
        return str(project.table("pyproject.toml", "project").get("name", "")).lower().replace("_", "-")
    return ""


def _dependencies(project: Project) -> set[str]:
    if project.toolchain is JAVASCRIPT:
        return node_dependencies(project)
    if project.toolchain is PYTHON:
        return python_dependencies(project)
    return set()
