"""How a project starts a program: through the manager that its lock file names, from its own folders, or from PATH."""

import re
import shlex
import shutil

from ralph_ci.init.projects import JAVASCRIPT, PHP, PYTHON, RUBY, Folder, Project
from ralph_ci.init.proposal import ShellCommand

_PYTHON_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_NODE_MANAGERS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_WRAPPERS = {"mvn": "mvnw", "gradle": "gradlew"}
_NODE_PACKAGES = {"biome": "@biomejs/biome"}
_REQUIREMENT_NAME = re.compile(r"[\w.-]+")


def locate(project: Project, program: str) -> ShellCommand:
    if project.toolchain is PYTHON:
        return _python_program(project, program)
    if project.toolchain is JAVASCRIPT:
        return _node_program(project, program)
    if project.toolchain is PHP:
        return _php_program(project, program)
    if project.toolchain is RUBY and project.select("/Gemfile"):
        return ShellCommand(f"bundle exec {program}", _unless_on_path("bundle", "install Bundler and the gems"))
    wrapper = _WRAPPERS.get(program)
    if wrapper and shutil.which(project.path / wrapper):
        return ShellCommand(f"./{wrapper}", _unless_on_path("java", "install Java"))
    return from_path(program)


def from_path(program: str) -> ShellCommand:
    return ShellCommand(program, _unless_on_path(program, f"install {program}"))


def _unless_on_path(program: str, advice: str) -> str | None:
    return None if shutil.which(program) else advice


def _installed_in(project: Project, program: str, *folders: str) -> ShellCommand | None:
    """The program in one of `folders`, in the project or above it."""
    for steps, above in enumerate(project.upwards()):
        for folder in folders:
            if shutil.which(above.path / folder / program):
                return ShellCommand(f"{'../' * steps}{folder}/{program}")
    return None


def _python_program(project: Project, program: str) -> ShellCommand:
    installed = _installed_in(project, program, ".venv/bin", "venv/bin")
    for above in project.upwards():
        for lock, manager in _PYTHON_MANAGERS.items():
            if (above.path / lock).is_file():
                return _through_manager(project, program, manager, above.text(lock), installed)
    if installed:
        return installed
    if program == "python" and not shutil.which("python"):
        return from_path("python3")
    return from_path(program)


def _through_manager(
    project: Project, program: str, manager: str, lock: str, installed: ShellCommand | None
) -> ShellCommand:
    is_locked = program == "python" or f'"{program}"' in lock or program in python_dependencies(project)
    if shutil.which(manager) and (is_locked or not installed):
        words = [manager, "run", *_selection(project, program, manager), program]
        return ShellCommand(shlex.join(words), None if is_locked else _unless_on_path(program, f"install {program}"))
    if installed:
        return installed
    if shutil.which(program):
        note = f"{manager} isn't installed, so this is the {program} on PATH, which may lack the project's packages."
        return ShellCommand(program, notes=(note,))
    return ShellCommand(f"{manager} run {program}", f"install {manager}")


def _selection(project: Project, program: str, manager: str) -> list[str]:
    """The flags with which `uv run` installs `program`. By itself it takes the dependencies and the group `dev`."""
    if manager != "uv":
        return []
    places = _where_required(project).get(program, [])
    if not places:
        in_workspace = project.name and not (project.path / "uv.lock").is_file()
        return ["--all-packages"] if in_workspace and program != "python" else []
    default_groups = project.table("pyproject.toml", "tool", "uv").get("default-groups", ["dev"])
    for flag, name in places:
        if not flag:
            return []
        if flag == "--group" and (default_groups == "all" or name in _texts(default_groups)):
            return []
    return list(places[0])


def _where_required(folder: Folder) -> dict[str, list[tuple[str, str]]]:
    """For each package in pyproject.toml, the lists that name it, as uv's flag and the list's name."""
    lists = [
        ("", "", folder.table("pyproject.toml", "project").get("dependencies")),
        ("", "", folder.table("pyproject.toml", "tool", "uv").get("dev-dependencies")),
    ]
    for name, requirements in folder.table("pyproject.toml", "dependency-groups").items():
        lists.append(("--group", name, requirements))
    for name, requirements in folder.table("pyproject.toml", "project", "optional-dependencies").items():
        lists.append(("--extra", name, requirements))
    places: dict[str, list[tuple[str, str]]] = {}
    for flag, name, requirements in lists:
        for package in _package_names(_texts(requirements)):
            places.setdefault(package, []).append((flag, name))
    return places


def _texts(value: object) -> list[str]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str) and item.isprintable()]


def _package_names(requirements: list[str]) -> list[str]:
    matches = [_REQUIREMENT_NAME.match(requirement) for requirement in requirements]
    return [match[0].lower().replace("_", "-") for match in matches if match]


def python_dependencies(project: Project) -> set[str]:
    names = set(_where_required(project))
    groups = [("group", group, "dependencies") for group in project.table("pyproject.toml", "tool", "poetry", "group")]
    for keys in [("dependencies",), ("dev-dependencies",), *groups]:
        names.update(project.table("pyproject.toml", "tool", "poetry", *keys))
    for path in project.select("/*requirements*.txt", "/requirements/*.txt"):
        names.update(_package_names(project.text(path).splitlines()))
    return names


def node_dependencies(folder: Folder) -> set[str]:
    tables = ("dependencies", "devDependencies", "peerDependencies")
    return {name for table in tables for name in folder.table("package.json", table)}


def has_node_package(project: Project, package: str) -> bool:
    """Whether the project, or a workspace around it, depends on `package`."""
    return any(package in node_dependencies(above) for above in project.upwards())


def node_manager(project: Project) -> ShellCommand:
    """The package manager, with the obstacle that it or the project's packages aren't installed."""
    manager = _name_of_node_manager(project)
    if not shutil.which(manager):
        return ShellCommand(manager, f"install {manager} and run `{manager} install`")
    if node_dependencies(project) and not _has_installed_packages(project):
        return ShellCommand(manager, f"run `{manager} install`")
    return ShellCommand(manager)


def _name_of_node_manager(project: Project) -> str:
    for above in project.upwards():
        declared = str(above.table("package.json").get("packageManager")).partition("@")[0]
        if declared in _NODE_MANAGERS.values():
            return declared
        for lock, manager in _NODE_MANAGERS.items():
            if (above.path / lock).is_file():
                return manager
    return "npm"


def _has_installed_packages(project: Project) -> bool:
    for above in project.upwards():
        if (above.path / "node_modules").is_dir() or (above.path / ".pnp.cjs").is_file():
            return True
        # A project with a lock file of its own is no member of a workspace above.
        if any((above.path / lock).is_file() for lock in _NODE_MANAGERS):
            return False
    return False


def _node_program(project: Project, program: str) -> ShellCommand:
    if installed := _installed_in(project, program, "node_modules/.bin"):
        return installed
    if not has_node_package(project, _NODE_PACKAGES.get(program, program)):
        return from_path(program)
    manager = node_manager(project)
    if any((above.path / ".pnp.cjs").is_file() for above in project.upwards()):
        return manager.with_arguments(f"run {program}")
    obstacle = manager.obstacle or f"run `{manager.text} install`"
    # Where it will lie depends on how the manager hoists packages, but the manager finds it.
    starter = {"npm": "npx --no-install", "pnpm": "pnpm exec"}.get(manager.text, f"{manager.text} run")
    return ShellCommand(f"{starter} {program}", obstacle)


def _php_program(project: Project, program: str) -> ShellCommand:
    if installed := _installed_in(project, program, "vendor/bin"):
        return installed
    if project.select("/composer.lock") and not (project.path / "vendor").is_dir():
        return ShellCommand(f"vendor/bin/{program}", "run `composer install`")
    return _installed_in(project, program, "bin") or from_path(program)
