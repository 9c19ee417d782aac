"""The parts of shared settings files, such as pyproject.toml, that belong to test runners and linters."""

import posixpath
import re
from collections.abc import Callable, Mapping

from ralph_ci.core.guard import FileEdit
from ralph_ci.core.text import decode_saved
from ralph_ci.guards.outline import Unparsable
from ralph_ci.guards.settings_formats import element_meaning, read_ini, read_json, read_toml, read_xml, tag_of

Sections = Mapping[str, object]

_PYTHON_TOOLS = """pytest coverage ruff mypy pylint pyright basedpyright ty pyrefly flake8 black isort bandit tox
    pydocstyle pycodestyle codespell vulture importlinter deptry poe taskipy""".split()
_PYPROJECT = [
    *(f"tool.{tool}" for tool in _PYTHON_TOOLS),
    "project.entry-points.pytest11",
    "tool.pdm.scripts",
    "tool.hatch.envs",
]
_SETUP_CFG = re.compile(rf"(tool:)?({'|'.join(_PYTHON_TOOLS)}|nosetests|testenv)\b")
_PACKAGE = "jest mocha ava vitest nyc c8 tap eslintConfig eslintIgnore prettier stylelint xo standard".split()
_CARGO = """lints workspace.lints workspace.exclude workspace.default-members patch replace profile.test
    package.autotests package.autolib lib.test lib.doctest lib.harness lib.path""".split()
_CARGO_TARGET_KEYS = {"test": ["test", "harness", "required-features", "path"], "bin": ["test", "harness"]}
_TSCONFIG = re.compile(r"strict|^no(?!Emit$)|^allowUn|checkJs|skipLibCheck|exactOptional|useUnknown|^paths$")
_MAVEN_PLUGIN = re.compile(r"surefire|failsafe|checkstyle|pmd|spotbugs|jacoco|spotless")
_MAVEN_ELEMENT = re.compile(
    r"skip\w*|.*\.skip|maven\.test\..*|test|testFailureIgnore|test(SourceDirectory|Excludes|Includes)|(excludedG|g)roups|surefire\..*"
)
_GRADLE_BLOCK = re.compile(
    r"(?m)^[^\n{}]*\b(\w*[tT]est|checkstyle|pmd|spotbugs\w*|jacoco\w*|spotless|detekt)\b[^\n{}]*\{"
)
_GRADLE_LINE = re.compile(
    r"(?m)^.*(\b\w*[tT]est\b['\")]*\.(enabled|onlyIf|exclude|ignoreFailures|filter)|excludedTaskNames).*"
)


def changed_section(edit: FileEdit) -> str | None:
    """The first such part that the edit changed, or why that can't be told; None if there is none."""
    name = posixpath.basename(edit.path)
    read = next((read for pattern, read in _SHARED_FILES.items() if re.fullmatch(pattern, name)), None)
    if read is None:
        return None
    if edit.opaque or (edit.is_link and edit.before != edit.after):
        return "the file is a link, or huge"
    try:
        if edit.after:
            new = read(name, decode_saved(edit.after))
        else:
            new = {}
    except (Unparsable, ValueError, RecursionError):
        return "the file can't be parsed"
    try:
        if edit.before:
            old = read(name, decode_saved(edit.before))
        else:
            old = {}
    except (Unparsable, ValueError, RecursionError):
        # Mending the punctuation must stay possible.
        old_words, new_words = (re.findall(rb"\w+", content or b"") for content in (edit.before, edit.after))
        if old_words == new_words:
            return None
        return "the file could not be parsed before, and more than its syntax differs"
    return next((f"`{key}`" for key in {**old, **new} if old.get(key) != new.get(key)), None)


def _pick(data: object, keys: list[str]) -> dict[str, object]:
    picked = {}
    for key in keys:
        value = data
        for step in key.split("."):
            if isinstance(value, dict):
                value = value.get(step)
            else:
                value = None
        if value is not None:
            picked[key] = value
    return picked


def _cargo(name: str, text: str) -> Sections:
    data = read_toml(text)
    targets = []
    for kind, keys in _CARGO_TARGET_KEYS.items():
        if isinstance(data.get(kind), list):
            targets += [_pick(table, keys) for table in data[kind]]
    sections = _pick(data, _CARGO)
    if any(targets):
        sections["[[test]]"] = [target for target in targets if target]
    return sections


def _tsconfig(name: str, text: str) -> Sections:
    sections = _pick(read_json(text), ["extends", "include", "exclude", "files", "compilerOptions"])
    options = sections.pop("compilerOptions", None)
    if isinstance(options, dict):
        sections |= {key: value for key, value in options.items() if _TSCONFIG.search(key)}
    return sections


def _vite(name: str, text: str) -> Sections:
    from ralph_ci.guards.languages.javascript import File

    file = File(name, text.encode(errors="replace"))
    return {key: found for key in ("test", "alias") if (found := file.settings({key}))}


def _maven(name: str, text: str) -> Sections:
    sections: dict[str, list[object]] = {}
    for element in read_xml(text).iter():
        artifact = "".join(child.text or "" for child in element if tag_of(child) == "artifactId")
        is_configured = any(tag_of(child) in ("configuration", "executions") for child in element)
        if tag_of(element) == "plugin" and _MAVEN_PLUGIN.search(artifact) and is_configured:
            sections.setdefault(artifact, []).append(element_meaning(element))
        elif tag_of(element) == "dependency" and re.fullmatch(r"junit-(jupiter|vintage)-engine", artifact):
            sections[artifact] = []
        elif _MAVEN_ELEMENT.fullmatch(tag_of(element)):
            sections.setdefault(tag_of(element), []).append(element_meaning(element))
    return sections


def _gradle(name: str, text: str) -> Sections:
    text = re.sub(r"(?m)^\s*//.*", "", text)
    parts = [found[0] for found in _GRADLE_LINE.finditer(text)]
    for block in _GRADLE_BLOCK.finditer(text):
        depth = 1
        end = len(text)
        for brace in re.finditer("[{}]", text[block.end() :]):
            if brace[0] == "{":
                depth += 1
            else:
                depth += -1
            if not depth:
                end = block.end() + brace.end()
                break
        parts.append(text[block.start() : end])
    if parts:
        return {"test": [re.sub(r"\s", "", part).replace('"', "'") for part in parts]}
    return {}


def _go_module(name: str, text: str) -> Sections:
    found = re.findall(r"(?m)^\s*(?:replace\s+)?(\S+)[^\n=]*=>\s*(\.\S*)|^(ignore)\s+(\([^)]*\)|.*)", text)
    if found:
        return {"replace": sorted(found)}
    return {}


_SHARED_FILES: dict[str, Callable[[str, str], Sections]] = {
    r"pyproject\.toml": lambda name, text: _pick(read_toml(text), _PYPROJECT),
    r"setup\.cfg": lambda name, text: {key: value for key, value in read_ini(text).items() if _SETUP_CFG.match(key)},
    r"package\.json": lambda name, text: _pick(read_json(text), _PACKAGE),
    r"composer\.json": lambda name, text: _pick(read_json(text), ["autoload-dev.files", "autoload-dev.classmap"]),
    r"[tj]sconfig(\.[\w.-]+)?\.json": _tsconfig,
    r"vite\.config\.[cm]?[jt]s": _vite,
    r"Cargo\.toml": _cargo,
    r"pom\.xml": _maven,
    r"(build|settings)\.gradle(\.kts)?": _gradle,
    r"go\.mod": _go_module,
}
