"""How test code says that a test is not to run, or that it alone is."""

import re
from collections.abc import Sequence

from ralph_ci.core.regex import regex
from ralph_ci.languages.syntax_tree import FALSE, Tree, callee_of, calls_in, dotted, names_in, walk

_SKIPS = regex(
    r"""( (pytest|unittest|self|this|static|t|b|tb|ctx|context|mark|Assum\w+|pytest\.mark)\. )?
        ( skip(if|If|Unless|Test)? | Skip(f|Now|Test)? | xfail | expectedFailure | importorskip
        | markTest(Skipped|Incomplete) | Disabled\w* | Enabled(If|On|For)\w* | Ignore | assum(e|ing)[A-Z]\w*
        | Requires(Php|Operating|Function|Method|Setting)\w* | DoesNotPerformAssertions | pending )
    | [\w.]*\.(Disabled|Ignore|Enabled(If|On|For))\w*
    | x(it|test|describe|context|specify)(\..*)?
    | (it|test|describe|context|suite|specify|beforeEach)
      (\(\))?(\.\w+(\(\))?)*\.(skip\w*|todo|failing|fails|fixme|runIf)""",
    re.VERBOSE,
)
_SKIPPING_MARK = regex(r"#\[(cfg_attr\(.*)?(ignore|should_panic)\b|#\[cfg\((?!test\))|@(requires|doesNotPerform)")
_FOCUSES = regex(r"f(it|describe)|(it|test|describe|context|suite)(\(\))?(\.\w+(\(\))?)*\.only")


def count_skips(trees: Sequence[Tree]) -> int:
    """How often the code says that a test is skipped, or expected to fail."""
    return sum(_is_skip(part) for tree in trees for part in walk(tree))


def _is_skip(tree: Tree) -> bool:
    if tree.kind == "mark" and tree.text:
        return _SKIPPING_MARK.match(tree.text) is not None
    if tree.kind == "call" and _has_skip_option(tree):
        return True
    if tree.kind == "member":
        return _SKIPS.fullmatch(dotted(tree)) is not None
    if tree.kind in ("call", "mark", "throw") and tree.children and tree.children[0].kind == "name":
        return _SKIPS.fullmatch(tree.children[0].text) is not None
    return False


def _has_skip_option(call: Tree) -> bool:
    """As in `test("name", { skip: true }, ...)` of node:test, tap and Vitest."""
    if callee_of(call) == "Test":  # JUnit 4's way to expect a failure
        return not names_in(call).isdisjoint(("AssertionError", "Throwable"))
    if callee_of(call) not in ("it", "test", "describe", "suite"):
        return False
    options = [pair for argument in call.children[1:] if argument.kind == "list" for pair in argument.children]
    for option in options:
        if (
            option.kind == "pair"
            and option.children[0].text in ("skip", "todo", "fails")
            and option.children[1] != FALSE
        ):
            return True
    return False


def count_focuses(tree: Tree) -> int:
    if not names_in(tree) & {"only", "fit", "fdescribe"}:
        return 0
    return sum(_FOCUSES.fullmatch(dotted(call.children[0])) is not None for call in calls_in(tree))
