"""Taking the frames of dependencies and of the runner out of a failure's text. An agent can't mend those."""

import re

from ralph_ci.core.regex import regex
from ralph_ci.core.text import counted

_DEPENDENCY = regex(
    r"""(site|dist)-packages/ | /lib/python3[\d.]*/ | <frozen\  | node_modules/ | \bnode:[a-z] | \(<anonymous>\)
    | (^|[\s/])vendor/ | /usr/share/php/ | phar:// | /usr/bin/phpunit | /gems/ | /rustc/ | \.cargo/registry/ | /pkg/mod/
    | \bat\ (java\.base/|jdk\.|sun\.|org\.(junit|opentest4j|testng|gradle|apache\.maven|springframework)\.)""",
    re.VERBOSE,
)
# Python's `File "…"` and pytest's `path:1: in name`. The source stands below them, indented further.
_FRAME_WITH_SOURCE = regex(r'\s*File ".*", line \d+|\S+:\d+: in \S')
# `at …` (Node, Java, Rust), an angle mark (Vitest), `#1 …` (PHP), `# …` (RSpec), and PHPUnit's bare `path:line`.
_FRAME = regex(r"\s*(at|\u276f|#\d*) \S|\S+:\d+$")
# pytest shows some frames with their whole function, between such lines, and with the place last.
_BETWEEN_LONG_FRAMES = regex(r"^(?:_ ){5,}_? *\n", re.MULTILINE)
_PLACE_OF_LONG_FRAME = regex(r"\S+:\d+: ?\w*")


def without_dependency_frames(text: str) -> str:
    """Each stretch of such frames gives way to a line that counts them. The error's own message stays."""
    shortened = "".join(_shortened(part) for part in _BETWEEN_LONG_FRAMES.split(text))
    kept = []
    left_out = 0
    source_is_indented_past: int | None = None
    for line in shortened.split("\n"):
        indentation = len(line) - len(line.lstrip())
        if source_is_indented_past is not None and indentation > source_is_indented_past:
            continue
        source_is_indented_past = None
        if _is_frame_of_a_dependency(line):
            left_out += 1
            if _FRAME_WITH_SOURCE.match(line):
                source_is_indented_past = indentation
            continue
        if left_out:
            kept.append(_note(left_out))
            left_out = 0
        kept.append(line)
    if left_out:
        kept.append(_note(left_out))
    return "\n".join(kept)


def _is_frame_of_a_dependency(line: str) -> bool:
    is_frame = _FRAME_WITH_SOURCE.match(line) or _FRAME.match(line)
    return bool(is_frame and _DEPENDENCY.search(line))


def _shortened(long_frame: str) -> str:
    """Of a long frame in a dependency, only the error's lines and the place."""
    lines = long_frame.rstrip().split("\n")
    for position, line in enumerate(lines):
        if _PLACE_OF_LONG_FRAME.fullmatch(line):
            if not _DEPENDENCY.search(line):
                break
            error = [earlier for earlier in lines[:position] if earlier.startswith("E ")]
            return "\n".join([*error, *lines[position:]]) + "\n"
    return long_frame


def _note(frames: int) -> str:
    return f"[{counted(frames, 'frame')} in dependencies left out]"
