"""Filling HTML templates so that foreign text stays text.

markupsafe rather than Jinja2: every commit writes this page. Jinja2 takes 70 ms to import and as long again to
compile a template of this size, where markupsafe, on which its autoescaping rests, takes 3 ms.
"""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from markupsafe import Markup, escape

from ralph_ci.core.text import plain, printable_path

NOTHING = Markup()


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
    if inner:
        return fill(template, inner)
    return NOTHING


def prose(text: str) -> Markup:
    """`text` with what stands in backticks as code."""
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", str(_escaped(text))))


def folded(title: object, body: Markup, *, shown: bool = False) -> Markup:
    return fill("<details{}><summary>{}</summary>{}</details>\n", " open" if shown else "", title, body)


def link(relative: str, label: str) -> Markup:
    """To a file in the run's folder."""
    return fill('<a href="./{}">{}</a>', quote(relative, errors="replace"), label)


def preformatted(text: str) -> Markup:
    return fill("<pre>{}</pre>", text.strip("\n"))


def diff(patch: str) -> Markup:
    lines = []
    in_hunk = False
    for line in patch.removesuffix("\n").split("\n"):
        # Within a hunk, `--- x` is a removed line and no header.
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        if in_hunk:
            kind = {"+": "added", "-": "removed", "@": "hunk"}.get(line[:1], "same")
        elif line.startswith("diff "):
            kind = "file"
        elif " " in line and not line.startswith(("index ", "--- ", "+++ ", "literal ", "delta ")):
            kind = "hunk"  # a new mode, a deleted file; the data of a binary patch has no blanks
        else:
            continue
        same_name = None
        if kind == "file" and len(line) < 2_000:
            same_name = re.fullmatch(r"diff --git a/(.+) b/\1", line)
        lines.append(fill('<span class="{}">{}\n</span>', kind, same_name[1] if same_name else line.removesuffix("\r")))
    return fill('<pre class="diff">{}</pre>', join(lines))


def file_list(title: str, paths: Sequence[str], limit: int = 500) -> Markup:
    names = [*map(printable_path, paths[:limit])]
    if len(paths) > limit:
        names.append(f"... and {len(paths) - limit:,} more, in run.json")
    if paths:
        return folded(f"{title} ({len(paths):,})", preformatted("\n".join(names)))
    return NOTHING
