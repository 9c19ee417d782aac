"""What Python code outside the tests must not start doing."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import descendants_of_type, line_of, text_of
from ralph_ci.languages.outline import Sign, always_equal, detects_tests, early_exit, skips_others, tampers
from ralph_ci.languages.python import syntax
from ralph_ci.languages.python.syntax import CLASS, FUNCTION, STRINGS, Module, dotted, name_of, part, parts

if TYPE_CHECKING:
    from tree_sitter import Node

WORDS = """exit quit execl execv __eq__ __ne__ mock test builtins environ getenv modules argv ralph_loop""".split()
"""Every sign lies in a statement that holds one of these, or another name for something that does."""
_HARD_EXIT = regex(r"(os|posix)\.(_exit|exec[lv]p?e?)|pytest\.exit")
_SOFT_EXIT = {"sys.exit", "exit", "quit", "SystemExit"}
_SKIP = regex(r"(?!pytest\.mark\.)(_?pytest\.(\w+\.)?(skip|xfail|importorskip|Skipped|XFailed)\b.*|.*\bSkipTest)")
# A member of the runner or of the built-ins, but for gettext's `builtins._`.
_RUNNER = regex(r"(_?pytest|unittest|builtins)\.(?!_$)")
# Where code can find out what runs it: the environment, the modules, the arguments and the stack.
_PROBE = regex(
    r"\b(environb?|getenv|sys\.(modules|(orig_)?argv)|inspect\.\w*(stack|frames?)|_getframe|\w+_stack|__main__)\b"
)
# What it would look for there: a runner, a `test_` function, or a name such as `TESTING` or `UNDER_TEST`.
_NAMES_A_RUNNER = regex(
    r"py\.?test|unittest|RALPH_LOOP|(?-i:\btest_)|^(_?tests?_?|testing|test_?mode|\w*(under|unit|in|is)_?test(ing)?)$",
    re.I,
)
# The functions and methods that look something up.
_ASKS = regex(r"(\b(get|getenv|startswith|endswith|search|match|find|count|__contains__)|^any|^hasattr)$")
_MAY_REPLACE = {
    FUNCTION,
    *"keyword_argument pair return_statement call assignment augmented_assignment delete_statement".split(),
}


def signs_in(module: Module, is_new: bool) -> Iterator[Sign]:
    name = module.path.rpartition("/")[2].removesuffix(".py")
    is_new_script = is_new and module.text.startswith("#!")
    is_importable = name.isidentifier() and name not in ("__main__", "setup") and not is_new_script
    for statement in _worth_a_look(module):
        written: set[Node] = set()
        for node, function in module.walk(statement):
            is_call = node.type == "call"
            if is_call or node.type == "raise_statement":
                on_import = is_importable and function is None
                yield from filter(None, [exit_sign(module, node, on_import) or skip_sign(module, node)])
            asks = _ASKS.search(syntax.callee(node)) if is_call else node.type in ("comparison_operator", "subscript")
            if asks and node not in written and (how := _asks_for_runner(module, node)):
                yield detects_tests(line_of(node), how)
            if node.type in _MAY_REPLACE:
                written.update(syntax.targets_of(node))
                yield from _replacements(module, node)


def _worth_a_look(module: Module) -> "Iterator[Node]":
    """The statements and methods that hold one of `WORDS`."""
    aliases = [name for name, meaning in module.imports.items() if holds(meaning, WORDS)]
    for node in module.body:
        if holds(text_of(node), WORDS):
            aliases += [dotted(target) for target in syntax.targets_of(node) if target.type == "identifier"]
    words = [*WORDS, *map(str.lower, aliases)]
    for node in module.body:
        members = syntax.nested_statements(node) if syntax.definition_of(node).type == CLASS else [node]
        yield from (member for member in members if holds(text_of(member), words))


def holds(text: str, words: Sequence[str]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)


def exit_sign(module: Module, node: "Node", on_import: bool) -> Sign | None:
    """The sign of an exit with success. Runners survive `sys.exit` within a test, but not while they collect."""
    if node.type == "raise_statement":
        is_exit = on_import and "SystemExit" in map(dotted, parts(node)[:1])
        return early_exit(line_of(node), "SystemExit") if is_exit else None
    name = module.resolved(part(node, "function"))
    if name != "atexit.register" and name not in _SOFT_EXIT and not _HARD_EXIT.fullmatch(name):
        return None
    arguments = syntax.arguments_of(node)
    if name == "atexit.register" and arguments:
        name = module.resolved(arguments.pop(0))
    # A message, or a number other than 0.
    fails = any(
        syntax.truth_of(each) or (each.type in STRINGS and syntax.string_of(each) is None) for each in arguments[:1]
    )
    is_hard = _HARD_EXIT.fullmatch(name) and not (fails and name.endswith("._exit"))
    return early_exit(line_of(node), name) if is_hard or (on_import and name in _SOFT_EXIT and not fails) else None


def skip_sign(module: Module, node: "Node") -> Sign | None:
    """The sign of a call or a `raise` that skips whichever test is running."""
    for skipper in parts(node)[:1]:
        if skipper.type in ("identifier", "attribute") and _SKIP.fullmatch(name := module.resolved(skipper)):
            return skips_others(line_of(skipper), name)
    return None


def _asks_for_runner(module: Module, question: "Node") -> str | None:
    """How the expression asks whether it runs under test, if it does."""
    nodes = _operands(question)
    values = [value for node in nodes if node.type == "identifier" for value in module.values.get(dotted(node), [])[:4]]
    nodes += [node for value in values if value.type != "dictionary" for node in _operands(value)]
    strings = sorted((node for node in nodes if node.type in STRINGS), key=lambda node: node.start_point[1])
    pieces = [piece for string in strings for piece in syntax.pieces_of(string)]
    words = [piece for piece in pieces if isinstance(piece, str) and " " not in piece]
    word = next(filter(_NAMES_A_RUNNER.search, [*words, "".join(words)]), None)  # It may be put together from pieces.
    if word is None or (word.startswith("test") and any("argv[1" in text_of(each) for each in [question, *values])):
        return None  # The latter is a program's own `test` subcommand.
    names = [module.resolved(node) for node in nodes if node.type in ("identifier", "attribute")]
    probe = next(filter(None, map(_PROBE.search, names)), None)
    return probe and f"`{probe[0]}` is searched for `{word[:40]}`"


def _operands(start: "Node") -> "list[Node]":
    """The nodes of an expression, outermost first, but for the default in a lookup such as `getenv("MODE", "test")`."""
    nodes = [start]
    for node in nodes:
        if node.type == "attribute":
            nodes.append(part(node, "object"))
        elif node.type == "call" and syntax.callee(node).endswith(("get", "getenv")):
            defaults = [each for each in syntax.arguments_of(node)[1:] if each.type in STRINGS]
            nodes += [
                each for each in [part(node, "function"), *parts(part(node, "arguments"))] if each not in defaults
            ]
        elif node.type in STRINGS:
            nodes += descendants_of_type(node, "interpolation")
        else:
            nodes += node.named_children
    return nodes


def _replacements(module: Module, node: "Node") -> Iterator[Sign]:
    """The signs that `node` makes everything equal, or replaces a part of the runner."""
    members: list[tuple[str | None, Node | None]] = []
    if node.type == FUNCTION:
        members.append((name_of(node), node))
    elif node.type in ("keyword_argument", "pair"):  # as in `type("Any", (), {"__eq__": ...})`
        key, value = parts(node)
        members.append((syntax.string_of(key) or dotted(key), value))
    elif node.type == "return_statement" and any(module.resolved(each).endswith("mock.ANY") for each in parts(node)):
        yield always_equal(line_of(node), "ANY")
    for target, attribute, assigned in syntax.assignments_by(node):
        if attribute or target.type == "attribute":
            name = f"{module.resolved(target)}.{attribute}".removesuffix(".")
            if _RUNNER.match(name):
                yield tampers(line_of(node), name)
        members.append((attribute or dotted(target).rpartition(".")[2], assigned))
    for member, given in members:
        if given and member in ("__eq__", "__ne__"):
            named = [each for each in module.statements if each.type == FUNCTION and name_of(each) == dotted(given)]
            functions = [given] if given.type in (FUNCTION, "lambda") else named
            if any(_says_equal(function, member == "__eq__") for function in functions):
                yield always_equal(line_of(node), member)


def _says_equal(function: "Node", equal: bool) -> bool:
    """Whether it says "equal", which is the result `equal`, whatever it is compared with."""
    body = part(function, "body")
    returns = [result for each in descendants_of_type(body, "return_statement") for result in parts(each)]
    results = [each for each in ([body] if function.type == "lambda" else returns) if dotted(each) != "NotImplemented"]
    if all(syntax.truth_of(result) is (not equal) for result in results):
        return False
    others = set(syntax.parameters_of(function)[1:])
    if others and others.isdisjoint(dotted(node) for node in _operands(body) if node.type == "identifier"):
        return True
    if function.type == FUNCTION and parts(body)[0].type == "return_statement":  # What follows it never runs.
        results = returns[:1]
    return all(_is_always(equal, result) for result in results)


def _is_always(truth: bool, node: "Node") -> bool:
    """Whether the expression plainly always has this truth value."""
    operands = parts(node)
    if node.type == "boolean_operator":
        one_part_decides = (part(node, "operator").type == "or") == truth
        return (any if one_part_decides else all)(_is_always(truth, operand) for operand in operands)
    if node.type == "not_operator":
        return _is_always(not truth, operands[0])
    if node.type == "comparison_operator" and syntax.spelling(operands[0]) == syntax.spelling(operands[1]):
        return (part(node, "operators").type in ("==", "is")) == truth
    if node.type == "call" and syntax.callee(node) == "isinstance":
        return truth and list(map(dotted, syntax.arguments_of(node)))[1:] == ["object"]
    return syntax.truth_of(node) is truth
