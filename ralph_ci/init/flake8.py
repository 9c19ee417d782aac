"""flake8 with a project's settings. By itself it doesn't read pyproject.toml; two packages make it."""

import re
import shlex

from ralph_ci.init.programs import locate, python_dependencies
from ralph_ci.init.projects import Project
from ralph_ci.init.proposal import ShellCommand

_OWN_OPTIONS = """
    builtins count disable-noqa doctests enable-extensions exclude extend-exclude extend-ignore extend-select filename
    hang-closing ignore indent-size jobs max-complexity max-doc-length max-line-length per-file-ignores require-plugins
    select show-source statistics
""".split()
# As flags, these would hide its findings or its verdict.
_SILENCING = ("exit-zero", "format", "output-file", "quiet", "verbose")


def flake8_command(project: Project) -> ShellCommand:
    flake8 = locate(project, "flake8")
    settings = _settings(project)
    dependencies = python_dependencies(project)
    if not settings or "flake8-pyproject" in dependencies:
        return flake8
    if "pyproject-flake8" in dependencies:
        return locate(project, "pflake8")
    # flake8 passes over a setting that it doesn't know, but refuses such a flag.
    has_plugins = any(name.startswith(("flake8-", "pep8-naming")) for name in dependencies)
    left_out = [key for key in settings if key in _SILENCING or not (has_plugins or key in _OWN_OPTIONS)]
    flags = [
        f"--{key}" if value is True else f"--{key}={' '.join(_words(value))}"
        for key, value in settings.items()
        if value is not False and key not in left_out
    ]
    note = "flake8 doesn't read pyproject.toml, so its settings are flags here. With Flake8-pyproject, drop them."
    if left_out:
        note += f" Left out: {', '.join(filter(str.isprintable, left_out))}."
    return flake8.with_arguments(shlex.join(flags)).with_note(note)


def flake8_exclusions(project: Project) -> list[str]:
    """As patterns for its rule: flake8 checks a file that it is given, also in a folder that it excludes."""
    settings = _settings(project)
    listed = " ".join(_words([settings.get("exclude", ""), settings.get("extend-exclude", "")]))
    paths = [
        path.rstrip("/") for path in re.split("[, ]", listed) if re.fullmatch(r"(\./)?(\.?[\w*][\w.*-]*+/?)+", path)
    ]
    return [project.pattern(f"/{path.removeprefix('./')}" if "/" in path else path) for path in paths]


def _settings(project: Project) -> dict[str, object]:
    return {key.replace("_", "-"): value for key, value in project.table("pyproject.toml", "tool", "flake8").items()}


def _words(value: object) -> list[str]:
    """Without the comments that a string of several lines may hold."""
    if isinstance(value, list):
        return [word for item in value for word in _words(item)]
    return re.sub(r"(?<!\S)#.*", "", str(value)).split()
