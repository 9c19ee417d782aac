"""No comment or attribute that silences a linter, a type checker or coverage may be added. One may move or narrow."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ralph_ci.core.findings import Finding
from ralph_ci.core.guard import FileEdit, Inspection
from ralph_ci.core.text import decode_saved, one_line
from ralph_ci.guards.languages import Code, read_code
from ralph_ci.guards.naming import is_sample
from ralph_ci.guards.objection import objection
from ralph_ci.guards.search import lines_with

_IN_COMMENTS = r"""
    (?:(?:ruff|flake8)\s*[:=]\s*)?(?i:noqa) | (?:type|pyright|ty|pyrefly):\s*ignore | pyre-(?:ignore|fixme)[\w-]*
  | mypy:\s*(?:ignore-|disable-|allow-|no-)[\w-]+ | pyright:\s*(?:basic|report\w+\s*=\s*(?:false|none))
  | (?:pylint|pytype):\s*(?:disable(?:-next|-all)?|skip-file) | ruff:\s*(?:disable|(?:file-)?ignore) | \#?nosec
  | (?i:pragma:?\s*no\s*(?:cover|branch)) | fmt:\s*(?:off|skip) | yapf:\s*disable | isort:\s*(?:skip(?:_file)?|off)
  | (?:eslint|oxlint|stylelint|markdownlint)-disable(?:-next-line|-line|-file)?
  | eslint\s+[\w@/-]+\s*:\s*\[?\s*["']?(?:off|warn|0|1) | @ts-(?:ignore|nocheck|expect-error) | tslint:disable[\w-]*
  | (?:biome|deno-lint|deno-fmt|prettier)-ignore[\w-]* | \$Flow(?:FixMe|Ignore|ExpectedError) | jshint\s+ignore
  | (?:istanbul|[cv]8|node:coverage)\s+(?:ignore|disable)(?:\s+(?:next|else|if|file|start))?
  | @(?:phpstan-ignore[\w-]*|psalm-suppress|phan-suppress[\w-]*|codingStandardsIgnore(?!End)\w*)
  | @codeCoverageIgnore(?:Start)? | phpcs:(?:ignore(?:File)?|disable) | @?noinspection
  | nolint | lint:(?:file-)?ignore | revive:disable[\w-]* | NOSONAR | NOPMD | CHECKSTYLE[:.]\s*OFF | spotless:off
  | nosemgrep | NOLINT(?:NEXTLINE|BEGIN)? | (?:shellcheck|yamllint)\s+disable(?:-line|-file)? | hadolint\s+ignore
  | (?:rubocop|swiftlint|standard):(?:disable|todo) | gitleaks:allow | pragma:\s*allowlist | checkov:skip"""
_IN_CODE = r"""
    @(?:[\w.]+\.)?(?:Suppress(?:FB)?Warnings|Suppress|SuppressLint|no_type_check) | \#\s*pragma\s+warning\s+disable
  | \#!?\[\s*(?:cfg_attr\([^\]]*?)?(?:allow|expect)(?=\s*\() | \#!?\[\s*rustfmt::skip"""
_DIRECTIVE = re.compile(rf"(?:(?<![\w-])|(?=\#))(?:(?P<comment>{_IN_COMMENTS})|{_IN_CODE})(?![\w-])", re.VERBOSE)
# Every directive holds one of these.
_WORDS = """noqa ignore disable nosec pragma fmt: :skip :off isort: checkstyle @ts- $flow suppress noinspection nolint
    nosonar nopmd nosemgrep allow #[ #![ mypy: pyright: pylint: pytype: pyre- no_type_check eslint :todo""".split()
_RULE = r"""["']?[\w@][\w@/.:-]*["']?"""
_RULES = re.compile(rf"(?:[ \t]*[:=\[(][\s{{]*(?:value\s*=[\s{{]*)?|[ \t]+)({_RULE}(?:\s*,\s*{_RULE})*)")
_NAMES_RULES_AFTER_A_SPACE = re.compile(r"lint-|lint:|nosec|@psalm|@phan|@phpstan-ignore$|phpcs|rubocop|inspection")
_COUNTS_ANYWHERE_IN_A_COMMENT = ("NO", "#", "nosemgrep", "gitleaks", "phpcs", "@php", "@psalm", "@code")
_COMMENT_OPENER = re.compile(r"(#|//|/\*|<!--|--|^\s*\*|;)[^\"']*$")
_PROSE = (".md", ".mdx", ".rst", ".txt", ".adoc", ".json", ".po", ".lock", ".csv", ".snap", ".patch", ".diff")


class _Suppression(NamedTuple):
    directive: str
    rule: str
    """Empty where every rule is silenced."""
    text: str
    """Of the whole line, without white space."""
    line: int


def objections(inspection: Inspection) -> Iterator[Finding]:
    edits = [
        edit for edit in inspection.edits if not edit.hidden and not is_sample(edit.path, inspection.policy.test_paths)
    ]
    if not any(map(_may_have_gained, edits)):
        return
    versions = {edit: (_suppressions(edit.path, edit.before), _suppressions(edit.path, edit.after)) for edit in edits}
    moved: Counter[tuple[str, ...]] = Counter()
    for old, new in versions.values():
        moved += _counted(old) - _counted(new)
    for edit, (old, new) in versions.items():
        for one in _unaccounted(new, old):
            if moved[one[:3]] > 0:
                moved[one[:3]] -= 1
            else:
                message = f"A suppression was added (`{one_line(one.directive, 60)}`). Mend what it silences instead."
                yield objection("suppression", edit, message, one.line)


def _counted(suppressions: list[_Suppression]) -> Counter[tuple[str, ...]]:
    return Counter(suppression[:3] for suppression in suppressions)


def _may_have_gained(edit: FileEdit) -> bool:
    """Spares the parser where every line that could hold a suppression was there all along."""
    new = _counted(_suppressions(edit.path, edit.after, parse=False))
    return bool(new) and any(
        new - _counted(_suppressions(edit.path, old, parse=False)) for old in {edit.before, edit.original}
    )


def _unaccounted(new: list[_Suppression], old: list[_Suppression]) -> Iterator[_Suppression]:
    """An old suppression of all rules accounts for one line's named rules."""
    credit = Counter(one[:2] for one in old)
    old_texts = {one.text for one in old}
    narrowed = set()
    for one in sorted(new, key=lambda one: one.text not in old_texts):
        if credit[one.directive, one.rule] > 0:
            credit[one.directive, one.rule] -= 1
        elif (one.directive, one.line) in narrowed:
            continue
        elif credit[one.directive, ""] > 0:
            credit[one.directive, ""] -= 1
            narrowed.add((one.directive, one.line))
        else:
            yield one


def _suppressions(path: str, content: bytes | None, parse: bool = True) -> list[_Suppression]:
    """Without `parse`, those in strings are listed too."""
    code = None
    if content and parse:
        code = read_code(path, content)
    if code:
        text = code.text
    else:
        text = decode_saved(content or b"")
    if "\0" in text[:1024] and read_code(path, b"") is None:
        return []
    suppressions = []
    line = 1
    counted_to = 0
    for start, end in lines_with(text, _WORDS):
        line = line + text.count("\n", counted_to, start)
        counted_to = start
        whole = "".join(text[start : min(end, start + 1000)].split())
        for found in _DIRECTIVE.finditer(text, start, end):
            ahead = text[max(start, found.start() - 200) : found.start()]
            if not parse or (_is_obeyed(code, found, ahead) if code else _seems_obeyed(path, found, ahead)):
                directive = "".join(found[0].split())
                rules = _rules(directive, text[found.end() : found.end() + 500])
                suppressions += [_Suppression(directive, rule, whole, line) for rule in rules]
    return suppressions


def _is_obeyed(code: Code, found: re.Match[str], ahead: str) -> bool:
    """Most tools don't obey a directive in the middle of a sentence."""
    if not found["comment"]:
        return code.in_code(found.start()) or (ahead.strip() in ("*", "/**") and code.in_comment(found.start()))
    leads = found[0].startswith(_COUNTS_ANYWHERE_IN_A_COMMENT) or re.search(r"(^|[#/*;,])\s*$", ahead)
    return bool(leads) and code.in_comment(found.start())


def _seems_obeyed(path: str, found: re.Match[str], ahead: str) -> bool:
    if path.endswith(_PROSE):
        return ahead.strip() == "<!--"
    in_string = ahead.count('"') % 2 or ahead.count("'") % 2
    return not in_string and (not found["comment"] or not ahead.strip() or bool(_COMMENT_OPENER.search(ahead)))


def _rules(directive: str, rest: str) -> list[str]:
    if "noqa" in directive.lower():
        codes = re.match(r"[ \t]*:([A-Z\d, \t]*)", rest)
        return re.findall(r"[A-Z]+\d+", codes[1] if codes else "") or [""]
    named = _RULES.match(rest)
    if not named or not (re.match(r"[ \t]*[:=\[(]", rest) or _NAMES_RULES_AFTER_A_SPACE.search(directive)):
        return [""]
    return [rule for part in named[1].split(",") if (rule := part.strip("\"' \t\r\n")) != "reason"] or [""]
