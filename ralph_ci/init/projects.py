"""The projects of a repository: its root, and each folder with a manifest of its own."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ralph_ci.core.patterns import Patterns, literal_pattern
from ralph_ci.core.text import decode_saved, some_paths
from ralph_ci.git.sources import read_start
from ralph_ci.init.proposal import LeftOut

MOST_PROJECTS = 100
"""For each toolchain."""
_LARGEST_SETTINGS_FILE = 2**20
_FOREIGN = Patterns(["{vendor,vendors,node_modules,bower_components,third_party,site-packages}/"])
# A manifest in one of these belongs to a sample, whose files are no part of the project around it.
_SAMPLES = re.compile(r"(^|/)(\.[^/]*|examples?|samples?|demos?|templates?|_*fixtures?_*|testdata|\{\{[^/]*)(/|$)")
# A manifest in one of these only serves the project around it.
_TESTS = re.compile(r"(^|/)(tests?|__tests__|spec)(/|$)")


class Toolchain(NamedTuple):
    name: str
    sources: str
    """A pattern."""
    manifests: Sequence[str]
    """The file names that make a folder a project."""
    dependencies: str
    """A pattern for manifests and lock files."""
    settings: Sequence[str] = ()
    """Patterns for the settings that bear on tests."""
    built_from_the_top: bool = False
    """Whether the outermost project builds those inside it."""


PYTHON = Toolchain(
    name="Python",
    sources="*.py",
    manifests=["pyproject.toml", "setup.py", "setup.cfg", "manage.py", "requirements.txt", "Pipfile", "pytest.ini"],
    dependencies="{pyproject.toml,setup.cfg,*requirements*.txt,Pipfile,{uv,poetry,pdm,Pipfile}.lock}",
    settings=["{.,}pytest.{ini,toml}", "tox.ini", ".python-version", ".coveragerc", "requirements/"],
)
JAVASCRIPT = Toolchain(
    name="JavaScript",
    sources="*.{js,jsx,mjs,cjs,ts,tsx,mts,cts,vue,svelte}",
    manifests=["package.json"],
    dependencies="{package.json,package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,yarn.lock,bun.lock,bun.lockb}",
    settings=[
        "{ts,js}config*.json",
        "{jest,vite,vitest,babel}.{config,workspace}.*",
        ".{babelrc,swcrc,mocharc,nycrc,c8rc}*",
        "pnpm-workspace.yaml",
        "bunfig.toml",
    ],
)
PHP = Toolchain(
    name="PHP",
    sources="*.{php,twig}",
    manifests=["composer.json"],
    dependencies="composer.{json,lock}",
    settings=["phpunit*.xml*", ".env.test*"],
)
RUBY = Toolchain(
    name="Ruby",
    sources="*.{rb,erb,rake}",
    manifests=["Gemfile"],
    dependencies="{Gemfile,Gemfile.lock,*.gemspec}",
    settings=[".rspec", ".ruby-version"],
)
GO = Toolchain(name="Go", sources="*.go", manifests=["go.mod"], dependencies="go.{mod,sum,work}")
RUST = Toolchain(
    name="Rust",
    sources="*.rs",
    manifests=["Cargo.toml"],
    dependencies="Cargo.{toml,lock}",
    settings=["rust-toolchain*", ".cargo/"],
    built_from_the_top=True,
)
JAVA = Toolchain(
    name="Java",
    sources="*.{java,kt,groovy,scala}",
    manifests=["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"],
    dependencies="{pom.xml,*.gradle,*.gradle.kts,gradle.properties,gradle.lockfile}",
    settings=["gradle/", ".mvn/"],
    built_from_the_top=True,
)
DART = Toolchain(
    name="Dart",
    sources="*.dart",
    manifests=["pubspec.yaml"],
    dependencies="pubspec.{yaml,lock}",
    settings=["dart_test.yaml"],
)
CMAKE = Toolchain(
    name="CMake",
    sources="*.{c,cc,cpp,cxx,h,hh,hpp,hxx,inl,ipp,m,mm,cu,f,f90}",
    manifests=["CMakeLists.txt"],
    dependencies="{CMakeLists.txt,*.cmake}",
    settings=["CMakePresets.json", "*.in", "vcpkg.json", "conanfile.*"],
    built_from_the_top=True,
)
TOOLCHAINS = (PYTHON, PHP, GO, RUST, RUBY, JAVA, DART, CMAKE, JAVASCRIPT)


class Folder:
    """A folder of the repository. Its `files`, and the paths that its methods take, start from there."""

    def __init__(self, root: Path, name: str, files: Sequence[str]) -> None:
        self.root = root
        self.name = name
        """From the repository's root; empty for the root itself."""
        self.path = root / name
        self.files = files

    def select(self, *patterns: str) -> list[str]:
        return Patterns(patterns).select(self.files)

    def text(self, path: str) -> str:
        """Empty where there is no such file."""
        return decode_saved(read_start(self.path / path, _LARGEST_SETTINGS_FILE) or b"")

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        """The table below `keys` in a JSON or TOML file. Empty where it is missing, or the file is broken."""
        try:
            value: Any = (tomllib if path.endswith(".toml") else json).loads(self.text(path))
            for key in keys:
                value = value[key]
        except (ValueError, LookupError, TypeError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def pattern(self, pattern: str) -> str:
        """A pattern that starts from this folder, rewritten to start from the root."""
        if not self.name:
            return pattern
        if pattern.startswith("/"):
            return literal_pattern(self.name) + pattern
        return f"{literal_pattern(self.name)}/**/{pattern}"

    def holds(self, other: "Folder") -> bool:
        return other.name != self.name and self.name in folders_above(other.name)


class Project(Folder):
    """Its `files` leave out those of the projects of the same toolchain inside it."""

    def __init__(self, root: Path, name: str, files: Sequence[str], toolchain: Toolchain) -> None:
        super().__init__(root, name, files)
        self.toolchain = toolchain

    def upwards(self) -> list[Folder]:
        """This folder and those above it, without their files."""
        return [Folder(self.root, name, ()) for name in folders_above(self.name)]


def folders_above(path: str) -> Iterator[str]:
    """`path` itself, then each folder above it, and last the root, which is ""."""
    while path:
        yield path
        path = posixpath.dirname(path)
    yield ""


def whole_repository(root: Path, files: Sequence[str]) -> Folder:
    """The root folder, without other people's code and without names that a config can't hold."""
    foreign = set(_FOREIGN.select(files))
    return Folder(root, "", [path for path in files if path not in foreign and path.isprintable()])


def find_projects(repo: Folder) -> tuple[list[Project], list[LeftOut]]:
    projects = []
    left_out = []
    all_samples: set[str] = set()
    for toolchain in TOOLCHAINS:
        folders = _folders_with_a_manifest(repo, toolchain)
        samples = {folder for folder in folders if _SAMPLES.search(folder)}
        all_samples |= samples
        own = sorted({"", *folders} - samples)
        if len(own) > MOST_PROJECTS:
            why = f"init sets up {MOST_PROJECTS} {toolchain.name} projects at most"
            left_out.append(LeftOut(some_paths(own[MOST_PROJECTS:], 3), why))
        files = _files_by_folder(repo, {*own, *samples})
        projects += [Project(repo.root, folder, files[folder], toolchain) for folder in own[:MOST_PROJECTS]]
    if all_samples:
        left_out.append(LeftOut(some_paths(sorted(all_samples), 3), "taken for samples or fixtures, by the name"))
    return projects, left_out


def _folders_with_a_manifest(repo: Folder, toolchain: Toolchain) -> set[str]:
    folders = set()
    for path in repo.files:
        folder, _, name = path.rpartition("/")
        if name in toolchain.manifests and (_SAMPLES.search(folder) or not _TESTS.search(folder)):
            folders.add(folder)
    if toolchain.built_from_the_top:
        return {folder for folder in folders if len(folders.intersection(folders_above(folder))) == 1}
    return folders


def _files_by_folder(repo: Folder, folders: set[str]) -> dict[str, list[str]]:
    """Gives each file to the nearest of `folders`, which include the root."""
    files: dict[str, list[str]] = {folder: [] for folder in folders}
    if len(folders) == 1:
        return {"": list(repo.files)}
    for path in repo.files:
        owner = next(folder for folder in folders_above(path) if folder in folders)
        files[owner].append(path.removeprefix(f"{owner}/"))
    return files
