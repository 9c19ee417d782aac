"""Filling HTML templates so that foreign text stays text.

markupsafe rather than Jinja2: every commit writes this page. Jinja2 takes 70 ms to import and as long again to
compile a template of this size, where markupsafe, on which its autoescaping rests, takes 3 ms.
"""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup, escape

from ralph_ci.core.results import RUN_FILE
from ralph_ci.core.text import and_more, plain, printable_path

NOTHING = Markup()
_HUNK_LINE_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_HIDDEN_HEADERS = ("index ", "--- ", "+++ ", "literal ", "delta ")
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="{}">
<title>ralph-ci · {}</title>
<style>{}</style>
</head>
<body>
{}
{}</body>
</html>
"""


def page(title: str, body: Iterable[Markup], *, style: str = "", script: str = "") -> bytes:
    """One file that loads nothing, and runs only `script`. `style` adds to that of all pages."""
    policy = "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'"
    if script:
        policy += f"; script-src 'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
    style = Path(__file__).with_name("page.css").read_text("utf-8") + style
    script_element = wrapped("<script>{}</script>\n", [Markup(script)])
    return fill(_PAGE, Markup(policy), title, Markup(style), join(body), script_element).encode()


def fill(template: str, *values: object) -> Markup:
    """`template` with each `{}` replaced by a value, escaped unless it is Markup. Numbers get thousands separators."""
    return Markup(template.format(*map(_escaped, values)))


def _escaped(value: object) -> str:
    if isinstance(value, Markup):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    return escape(plain(str(value)))


def join(parts: Iterable[Markup]) -> Markup:
    return Markup("".join(map(_escaped, parts)))


def wrapped(template: str, parts: Iterable[Markup]) -> Markup:
    """`parts` inside `template`, or nothing when there are none."""
    inner = join(parts)
    return fill(template, inner) if inner else NOTHING


def prose(text: str) -> Markup:
    """`text` with what stands in backticks as code."""
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", str(_escaped(text))))


def folded(title: object, body: Markup, *, shown: bool = False) -> Markup:
    return fill("<details{}><summary>{}</summary>{}</details>\n", " open" if shown else "", title, body)


def table(titles: Iterable[str], rows: Iterable[Sequence[object]]) -> Markup:
    """The first cell of a row is its heading."""
    head = join(fill("<th>{}</th>", title) for title in titles)
    body = join(
        fill("<tr><th>{}</th>{}</tr>", name, join(fill("<td>{}</td>", cell) for cell in cells)) for name, *cells in rows
    )
    return fill("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>", head, body)


def link(relative: str, label: str) -> Markup:
    """A link to a file in the run's folder."""
    return fill('<a href="./{}">{}</a>', quote(relative, errors="replace"), label)


def preformatted(text: str) -> Markup:
    return fill("<pre>{}</pre>", text.strip("\n"))


def diff(patch: str) -> Markup:
    """A git patch, coloured, without the lines that only git needs."""
    lines = []
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith("diff "):
            in_hunk = False
            lines.append(_diff_line("file", _file_title(line)))
        elif in_hunk or line.startswith("@@"):
            # Within a hunk, `--- x` is a removed line and no header.
            in_hunk = True
            lines.append(_diff_line(_HUNK_LINE_KINDS.get(line[:1], "same"), line))
        elif " " in line and not line.startswith(_HIDDEN_HEADERS):
            # A new mode, or a deleted file. The data of a binary patch has no blanks.
            lines.append(_diff_line("hunk", line))
    return fill('<pre class="diff">{}</pre>', join(lines))


def _diff_line(kind: str, text: str) -> Markup:
    return fill('<span class="{}">{}\n</span>', kind, text.removesuffix("\r"))


def _file_title(header: str) -> str:
    """The path alone where `diff --git` names the same one twice, and otherwise the whole line."""
    if len(header) >= 2_000:  # the pattern is slow on a long line
        return header
    same_path = re.fullmatch(r"diff --git a/(.+) b/\1", header)
    return same_path[1] if same_path else header


def file_list(title: str, paths: Sequence[str], limit: int = 500) -> Markup:
    if not paths:
        return NOTHING
    names = [printable_path(path) for path in paths[:limit]]
    names += and_more(len(paths) - limit, RUN_FILE)
    return folded(f"{title} ({len(paths):,})", preformatted("\n".join(names)))
