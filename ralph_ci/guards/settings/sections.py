"""The parts of shared settings files, such as pyproject.toml, that belong to test runners and linters."""

import posixpath
import re
from collections.abc import Callable, Mapping

from ralph_ci.core.guard import FileEdit
from ralph_ci.core.regex import regex
from ralph_ci.core.text import decode_saved
from ralph_ci.guards.settings.formats import element_meaning, read_ini, read_json, read_toml, read_xml, tag_of
from ralph_ci.languages.outline import Unparsable

Sections = Mapping[str, object]
# Takes a file's name and its text.
_Reader = Callable[[str, str], Sections]

_PYTHON_TOOLS = """pytest coverage ruff mypy pylint pyright basedpyright ty pyrefly flake8 black isort bandit tox
    pydocstyle pycodestyle codespell vulture importlinter deptry poe taskipy""".split()
_PYPROJECT = [
    *(f"tool.{tool}" for tool in _PYTHON_TOOLS),
    "project.entry-points.pytest11",
    "tool.pdm.scripts",
    "tool.hatch.envs",
]
_SETUP_CFG = regex(rf"(tool:)?({'|'.join(_PYTHON_TOOLS)}|nosetests|testenv)\b")
_PACKAGE = "jest mocha ava vitest nyc c8 tap eslintConfig eslintIgnore prettier stylelint xo standard".split()
_CARGO = """lints workspace.lints workspace.exclude workspace.default-members patch replace profile.test
    package.autotests package.autolib lib.test lib.doctest lib.harness lib.path""".split()
_CARGO_TARGET_KEYS = {"test": ["test", "harness", "required-features", "path"], "bin": ["test", "harness"]}
_TSCONFIG = regex(r"strict|^no(?!Emit$)|^allowUn|checkJs|skipLibCheck|exactOptional|useUnknown|^paths$")
_MAVEN_PLUGIN = regex(r"surefire|failsafe|checkstyle|pmd|spotbugs|jacoco|spotless")
_MAVEN_ELEMENT = regex(
    r"skip\w*|.*\.skip|maven\.test\..*|test|testFailureIgnore|test(SourceDirectory|Excludes|Includes)|(excludedG|g)roups|surefire\..*"
)
# A module replaced by a local folder, or folders that the go command ignores.
_GO_DIRECTIVE = regex(r"(?m)^\s*(?:replace\s+)?(\S+)[^\n=]*=>\s*(\.\S*)|^(ignore)\s+(\([^)]*\)|.*)")
# The line that opens a block such as `test {`.
_GRADLE_BLOCK = regex(r"(?m)^[^\n{}]*\b(\w*[tT]est|checkstyle|pmd|spotbugs\w*|jacoco\w*|spotless|detekt)\b[^\n{}]*\{")
# A setting outside such a block, such as `test.enabled = false`.
_GRADLE_LINE = regex(
    r"(?m)^.*(\b\w*[tT]est\b['\")]*\.(enabled|onlyIf|exclude|ignoreFailures|filter)|excludedTaskNames).*"
)


def changed_section(edit: FileEdit) -> str | None:
    """The first such part that the edit changed, or why that can't be told; None if there is none."""
    name = posixpath.basename(edit.path)
    reader = _reader_for(name)
    if reader is None:
        return None
    if edit.opaque or (edit.is_link and edit.before != edit.after):
        return "the file is a link, or huge"
    new = _read_sections(reader, name, edit.after)
    if new is None:
        return "the file can't be parsed"
    old = _read_sections(reader, name, edit.before)
    if old is None:
        # Mending the punctuation must stay possible.
        if _words(edit.before) == _words(edit.after):
            return None
        return "the file could not be parsed before, and more than its syntax differs"
    for key in [*old, *new]:
        if old.get(key) != new.get(key):
            return f"`{key}`"
    return None


def _reader_for(name: str) -> _Reader | None:
    for pattern, reader in SHARED_FILES.items():
        if re.fullmatch(pattern, name):
            return reader
    return None


def _read_sections(reader: _Reader, name: str, content: bytes | None) -> Sections | None:
    """None where the file can't be parsed."""
    if not content:
        return {}
    try:
        return reader(name, decode_saved(content))
    except (Unparsable, ValueError, RecursionError):
        return None


def _words(content: bytes | None) -> list[bytes]:
    return re.findall(rb"\w+", content or b"")


def _pick(data: object, keys: list[str]) -> dict[str, object]:
    picked = {}
    for key in keys:
        value = data
        for step in key.split("."):
            value = value.get(step) if isinstance(value, dict) else None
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
    from ralph_ci.languages.javascript import File  # Loads tree-sitter.

    file = File(name, text.encode(errors="replace"))
    sections = {key: file.settings({key}) for key in ("test", "alias")}
    return {key: settings for key, settings in sections.items() if settings}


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
    parts = [line[0] for line in _GRADLE_LINE.finditer(text)]
    for opening in _GRADLE_BLOCK.finditer(text):
        parts.append(text[opening.start() : _end_of_block(text, opening.end())])
    if not parts:
        return {}
    return {"test": [re.sub(r"\s", "", part).replace('"', "'") for part in parts]}


def _end_of_block(text: str, start: int) -> int:
    """The offset behind the brace that closes the block in which `start` lies."""
    depth = 1
    for brace in re.finditer("[{}]", text[start:]):
        if brace[0] == "{":
            depth += 1
        else:
            depth -= 1
        if depth == 0:
            return start + brace.end()
    return len(text)


def _go_module(name: str, text: str) -> Sections:
    directives = _GO_DIRECTIVE.findall(text)
    if not directives:
        return {}
    return {"replace": sorted(directives)}


SHARED_FILES: dict[str, _Reader] = {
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
