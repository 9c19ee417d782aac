"""Finds tests by their lines, where no grammar can: a test is a header, its marks, and what is indented below it."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ralph_ci.core.regex import regex

_MASK = "\x01"
"""Stands for each character of a string but its opening quote."""
_LONGEST_SEARCHED = 2000

_HASH = r"(?<!\S)#(?!.*bats:focus).*|^=begin[\s\S]*?(?:^=end|\Z)|^__END__[\s\S]*"
_COMMENTS = {
    **dict.fromkeys("py pyi rb sh bash zsh bats ex exs pl t feature r jl cr nim ps1".split(), _HASH),
    **dict.fromkeys(("lua", "hs", "elm"), r"--\[\[[\s\S]*?(?:\]\]|\Z)|\{-[\s\S]*?(?:-\}|\Z)|(?<!\S)--.*"),
    **dict.fromkeys(("clj", "cljs"), r";.*"),
    "erl": r"%.*",
}
_SLASHES = r"""(?<![:\\])//(?!go:build).*|(?<![^\s{(,;])/\*[\s\S]*?(?:\*/|\Z)
    |^[ \t]*\#[ \t]*if[ \t]+(?:0|false)\b[\s\S]*?(?:^[ \t]*\#[ \t]*(?:else|endif)|\Z)"""
_STRINGS = (
    r"""\"{3}[\s\S]*?(?:\"{3}|\Z)|'{3}[\s\S]*?(?:'{3}|\Z)"""
    r"""|(?<!\\)(?:"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*+`)"""
)
_HEREDOC = r"""<<[-~]?\ ?['"]?(?P<word>[A-Z_]{2,})\b.*\n[\s\S]*?(?:^[ \t]*(?P=word)$|\Z)"""

_HEADER = regex(
    r"""(?P<annotation>(?:@|\#\[|^\[<?)(?:\w+(?:\.|::))*(?:(?:Parameterized|Repeated)?Test|TestMethod|Fact|Theory
        |(?<!@)test)\b(?![.:]))
    | (?P<titled>(?<![\w.$>])(?:Deno\.|t\.(?=Run))?[xf]?(?:it|test(?:Widgets|Case)?|specify|scenario|should|ignore|Run
        |(?:Skip)?Convey)(?:\.(?!describe|step|before|after|use|extend|set|info)\w+)*(?:\(\s*(?:["'`]|$)|(?<=\.each)[(<`])
      | ^(?:@test|[xf]?it|test|subtest|property|should)\s+["'].*(?:\{|\bdo\b)
      | ^test_expect_\w+\s | ^["'].*(?<=\x01)\s+(?:in\s+)?\{$)
    | ^(?:Scenario(?:\ Outline)?|Example):(?P<sentence>.*)
    | (?<![\w.])(?:(?:[A-Z]+_)*(?:TEST(?:_(?:F|P|CASE\w*|METHOD))?|SCENARIO)|\w+_unit_test\w*|\w+_add_test)
        \s*\((?P<arguments>[^()]*)
    | (?:\(deftest\s+(?:\^\S+\s+)*|(?<!private\ )\b(?:func|fun|def|function|sub|void)\s+(?:\w+[.:])?(?=test|Test[A-Z_])
        |^(?=test\w+\s*\(\)\s*\{?$|test\w+\s*\(\)\s*\{))(?P<function>[\w-]++)(?!\s*\([^()]*\)\s*;)""",
    re.VERBOSE,
)
_ANNOTATION = regex(r"@(?!module|describe|test\b)(tag\b|[\w.:]++(?! [^@]))|#\[|\[<?[A-Z].*\]$|# bats test_tags")
_DECLARED_NAME = regex(r"(?<![@\w.\[])(\w+|`[^`]+`)\s*\(")
_TITLE = regex(rf"[\"'`]({_MASK}*){_MASK}")
_CLOSER = regex(r"[})\]]|(end|END_TEST)\b")
_OPENS = regex(r"([{(\[:,]|\bdo|=>)$")

SKIP = regex(
    r"""(?:^|[;{]|&&|\|\||\bthen\b|\bplan\b)\s*(?:skip(?:_all|Test)?|pending|startSkipping)(?:\s*(?:$|["'(;}]|=>)
        |\ if\b)
    | (?:@|\#\[|^\[<?)(?:\w+\.)*(?i:skip|ignore\b|disabled|pending|xfail|expectedFailure|explicit\b
        |enabled(?:if|on|for))
    | @\w*tag\s+:?(?:skip|pending) | \^:(?:\w+/)?(?:skip|pending) | ^//go:build\b.*\bignore | ^(?:SKIP|TODO):\s*\{
    | (?<![\w.])(?:(?:[A-Z]+_)*(?:SKIP|TEST_IGNORE|IGNORE_TEST)(?:_MESSAGE|_IF|_TEST)?|assume(?:True|False|That))\s*\(
    | :\s*(?:new\ |const\ )?Skip\( | ^SkipConvey\(
    | [(,]\s*DISABLED_ | \bXCT(?:Skip|ExpectFailure) | \bwithKnownIssue\b | \bSkipZigTest\b | \bmarkTest(?:Skipped|Inc)
    | ^@(?:Test|Suite)\b.*\.(?:disabled|enabled)\( | ^\.disabled\(["')] | (?:^@Test|\.config)\(.*\benabled\s*=\s*false
    | \b(?:it|test|describe|context|suite|pytest|doctest|self|this|t)(?:\.\w+)*(?:\.|::)
        (?:[sS]kip(?:If|if|Test|Now|f)?|todo|xfail|fails|failing|fixme|ignore|expectFailure)\b(?!\s*=)
    | (?<![\w.])(?:x(?:it|test|describe|context|should)|ignore)[\s(]+["'`] | (?<=\x01)\s+ignore\s*\{
    | (?:^|^\}.*,|^\[.*[(,]|\x01,\s*\{?)\s*[sS]kip\s*[:=]\s*(?:true|["'])""",
    re.VERBOSE,
)
FOCUS = regex(
    r"""(?<![\w.])f(?:it|describe|context)[\s(]+["'`] | \b(?:it|test|describe|context|suite)(?:\.\w+)*\.only\b
    | \bsolo:\s*true | bats:focus""",
    re.VERBOSE,
)
_HIDING_TAG = regex(r"\[(\.\w*|!(hide|mayfail|shouldfail))\]")  # Catch2's, in a header's string


class Line(NamedTuple):
    number: int
    indent: int
    text: str
    """Without its comments and the white space around it."""
    code: str
    """`text` with its strings masked."""

    @property
    def essence(self) -> str:
        """The same however it is spaced, and whether or not another item follows."""
        if _MASK not in self.code:
            return "".join(self.text.split()).rstrip(",")
        pairs = zip(self.text, self.code, strict=False)
        return "".join(char for char, code in pairs if not code.isspace()).rstrip(",")

    @property
    def is_continued(self) -> bool:
        """Whether its indentation says nothing: within a string, or for the preprocessor."""
        return self.code.startswith((_MASK, "#if", "#el", "#endif"))

    @property
    def closes(self) -> bool:
        return _CLOSER.match(self.code) is not None


@dataclass(eq=False)
class LineTest:
    path: str
    header: Line
    around: tuple[str, ...]
    """The lines that open the blocks around it."""
    name: str = ""
    lines: list[Line] = field(default_factory=list)
    """With its marks and header, and without the tests within it."""

    @property
    def skips(self) -> int:
        return count_marks(SKIP, self.lines) + bool(_HIDING_TAG.search(self.header.text))


class Sketch(NamedTuple):
    lines: list[Line]
    tests: list[LineTest]
    rest: list[Line]
    """The lines of no test."""


def count_marks(mark: re.Pattern[str], lines: list[Line]) -> int:
    return sum(mark.search(line.code, 0, _LONGEST_SEARCHED) is not None for line in lines)


def sketch_of(path: str, text: str) -> Sketch:
    lines = _lines_of(path, text)
    sketch = Sketch(lines, [], [])
    open_tests: list[LineTest] = []
    blocks: list[Line] = []
    for line in lines:
        while open_tests and not _goes_on(open_tests[-1], line):
            open_tests.pop()
        holder = open_tests[-1].lines if open_tests else sketch.rest
        if not line.is_continued and not line.code.startswith("{"):
            while blocks and blocks[-1].indent >= line.indent:
                blocks.pop()
            blocks.append(line)
        header = _HEADER.search(line.code, 0, _LONGEST_SEARCHED)
        if header and not (open_tests and _awaits_its_declaration(open_tests[-1])):
            around = tuple(block.essence for block in blocks[:-1])
            test = LineTest(path, line, around, _name_in(line, header), [*_take_marks(holder, line), line])
            sketch.tests.append(test)
            open_tests.append(test)
        else:
            holder.append(line)
    for test in sketch.tests:
        test.name = test.name or _name_below(test)
    return sketch


def _lines_of(path: str, text: str) -> list[Line]:
    text = text.replace("\r\n", "\n")
    shown, masked = [], []
    end = 0
    for match in _tokens(_COMMENTS.get(path.rpartition(".")[2].lower(), _SLASHES)).finditer(text):
        between, token = text[end : match.start()], match[0]
        end = match.end()
        if match["comment"] is None:
            shown += [between, token]
            masked += [between, token[0], "\n".join(_MASK * len(part) for part in token[1:].split("\n"))]
        else:
            for parts in (shown, masked):
                parts += [between, "\n" * token.count("\n")]
    rows = zip(*("".join([*parts, text[end:]]).split("\n") for parts in (shown, masked)), strict=True)
    lines = []
    for number, (row, code) in enumerate(rows, start=1):
        if row.strip():
            start, stop = len(code) - len(code.lstrip()), len(code.rstrip())
            lines.append(Line(number, len(code[:start].expandtabs(4)), row[start:stop], code[start:stop]))
    return lines


@cache
def _tokens(comments: str) -> re.Pattern[str]:
    if comments is _SLASHES:
        return re.compile(rf"(?P<comment>(?x:{comments}))|{_STRINGS}", re.MULTILINE)
    return re.compile(rf"(?P<comment>{comments})|{_STRINGS}|{_HEREDOC}", re.MULTILINE)


def _goes_on(test: LineTest, line: Line) -> bool:
    last = test.lines[-1]
    if line.code.startswith(_MASK) or line.indent > test.header.indent or _awaits_its_declaration(test):
        return True
    has_ended = last.indent == test.header.indent and not last.is_continued and not _OPENS.search(last.code)
    if has_ended:
        return line.indent == test.header.indent and line.code.startswith(("{", "END_TEST")) and last.code[-1] != "}"
    return line.is_continued or (line.indent == test.header.indent and line.closes)


def _awaits_its_declaration(test: LineTest) -> bool:
    """Whether its last line is a mark such as `@Test`, with nothing behind it."""
    last = test.lines[-1]
    return last.indent == test.header.indent and _ANNOTATION.match(last.code) is not None and "{" not in last.code


def _take_marks(lines: list[Line], header: Line) -> list[Line]:
    """Takes from the end of `lines` the annotations that stand above `header`, some of which span lines."""
    start = len(lines)
    for position in reversed(range(len(lines))):
        line = lines[position]
        is_within_one = position + 1 < start
        if line.indent == header.indent and _ANNOTATION.match(line.code) and not _HEADER.search(line.code):
            start = position
        elif not (line.indent > header.indent if is_within_one else line.code in (")", "])", "})")):
            break
    marks = lines[start:]
    del lines[start:]
    return marks


def _name_in(line: Line, header: re.Match[str]) -> str:
    for group in ("sentence", "arguments", "function"):
        if header[group] is not None:
            name = line.text[header.start(group) : header.end(group)].replace("DISABLED_", "")
            return name.split('"')[1] if '"' in name and group == "arguments" else name.strip()
    return ""


def _name_below(test: LineTest) -> str:
    """The title, or the name of the function that an annotation marks. Either may stand on a later line."""
    header = _HEADER.search(test.header.code, 0, _LONGEST_SEARCHED)
    assert header is not None
    for line in test.lines[test.lines.index(test.header) :]:
        start = header.start() if line is test.header else 0
        if header["annotation"]:
            code = line.text if "`" in line.code else line.code
            if name := _DECLARED_NAME.search(code, start, _LONGEST_SEARCHED):
                return name[1].strip("`")
        elif title := _TITLE.search(line.code, start):
            return line.text[title.start(1) : title.end(1)]
    return test.header.text
