"""What Python code outside the tests must not start doing."""

import ast
import re
from collections.abc import Callable, Iterator

from ralph_ci.core.regex import regex
from ralph_ci.languages.outline import Sign, always_equal, detects_tests, early_exit, skips_others, tampers
from ralph_ci.languages.python.equality import assigns_constant_equality, is_constant_equality
from ralph_ci.languages.python.syntax import Function, Module, dotted, targets_of

# Every sign lies in a statement that holds one of these, or another name for something that does.
_WORDS = """exit quit execl execv __eq__ __ne__ mock test builtins environ getenv modules argv ralph_loop""".split()
_HARD_EXIT = regex(r"(os|posix)\.(_exit|exec[lv]p?e?)|pytest\.exit")
_SOFT_EXIT = {"sys.exit", "exit", "quit", "SystemExit"}
_SKIP = regex(r"_?pytest\.(\w+\.)?(skip|xfail|importorskip|Skipped|XFailed)\b.*|.*\bSkipTest")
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
_IN_TEXT: dict[str, Callable[[int, str], Sign]] = {
    r"\bos\._exit\(|(?m:^)(sys\.exit|exit|quit|raise SystemExit)\b": early_exit,
    r"\b(environ|getenv|modules|argv)\b.*(PYTEST|pytest|unittest)|\sin sys\.modules": detects_tests,
    r"\bpytest\.(skip|xfail|importorskip)\b|\bSkipTest\b": skips_others,
    r"\b__eq__\b.*\s*return True\b": always_equal,
}


def signs_in_module(module: Module, is_new: bool) -> Iterator[Sign]:
    name = module.path.rpartition("/")[2].removesuffix(".py")
    is_new_script = is_new and module.text.startswith("#!")
    is_importable = name.isidentifier() and name not in ("__main__", "setup") and not is_new_script
    for statement in _worth_a_look(module):
        for node, function in module.walk(statement):
            on_import = is_importable and function is None
            if sign := exit_sign(module, node, on_import) or skip_sign(module, node):
                yield sign
            if isinstance(node, ast.Compare | ast.Subscript | ast.Call):
                if how := _asks_for_runner(module, node):
                    yield detects_tests(node.lineno, how)
            elif isinstance(node, ast.stmt):
                yield from _of_statement(module, node)


def _worth_a_look(module: Module) -> Iterator[ast.stmt]:
    """The statements and methods that hold one of `_WORDS`."""
    aliases = [name for name, meaning in module.imports.items() if _holds(meaning, _WORDS)]
    for node in module.tree.body:
        if targets_of(node) and _holds(module.text_of(node), _WORDS):
            aliases += [target.id for target in targets_of(node) if isinstance(target, ast.Name)]
    words = [*_WORDS, *map(str.lower, aliases)]
    for node in module.tree.body:
        parts = node.body if isinstance(node, ast.ClassDef) else [node]
        yield from (part for part in parts if _holds(module.text_of(part), words))


def may_hold_signs(text: str) -> bool:
    """A quick look that spares most files their parse."""
    return _holds(text, _WORDS)


def _holds(text: str, words: list[str]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)


def signs_in_text(text: str, in_code: Callable[[int], bool]) -> Iterator[Sign]:
    """For a file that doesn't parse here, which may only mean that the project's Python is newer than ours."""
    for pattern, sign in _IN_TEXT.items():
        for match in re.finditer(pattern, text):
            if in_code(match.start()):
                line = text.count("\n", 0, match.start()) + 1
                yield sign(line, " ".join(match[0].split())[:80])


def exit_sign(module: Module, node: ast.AST, on_import: bool) -> Sign | None:
    """The sign of an exit with success. Runners survive `sys.exit` within a test, but not while they collect."""
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Name):
        if on_import and node.exc.id == "SystemExit":
            return early_exit(node.lineno, "SystemExit")
        return None
    if not isinstance(node, ast.Call):
        return None
    name = module.resolved(node.func)
    status = node.args[:1]
    if name == "atexit.register" and status:
        name = module.resolved(status[0])
        status = node.args[1:2]
    fails = bool(status) and _means_failure(status[0])
    if _HARD_EXIT.fullmatch(name) and not (fails and name.endswith("._exit")):
        return early_exit(node.lineno, name)
    if on_import and name in _SOFT_EXIT and not fails:
        return early_exit(node.lineno, name)
    return None


def _means_failure(status: ast.expr) -> bool:
    """A message, or a number other than 0."""
    if isinstance(status, ast.Constant):
        return bool(status.value)
    return isinstance(status, ast.JoinedStr)


def skip_sign(module: Module, node: ast.AST) -> Sign | None:
    """The sign of a call or a `raise` that skips whichever test is running."""
    skipper: ast.expr | None = None
    if isinstance(node, ast.Call):
        skipper = node.func
    elif isinstance(node, ast.Raise):
        skipper = node.exc
    if not isinstance(skipper, ast.Name | ast.Attribute):
        return None
    name = module.resolved(skipper)
    if not _SKIP.fullmatch(name) or name.startswith("pytest.mark."):
        return None
    return skips_others(skipper.lineno, name)


def _asks_for_runner(module: Module, node: ast.expr) -> str | None:
    """How the expression asks whether it runs under test, if it does."""
    if isinstance(node, ast.Call) and not _ASKS.search(dotted(node.func)):
        return None
    if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return None
    parts = _parts_without_defaults(node)
    values = _values_behind(module, parts)
    for value in values:
        if not isinstance(value, ast.Dict):
            parts += ast.walk(value)
    word = _runner_word(parts)
    if word is None:
        return None
    if word.startswith("test") and any("argv[1" in ast.unparse(part) for part in [node, *values]):
        return None  # a program's own `test` subcommand
    for part in parts:
        if not isinstance(part, ast.Name | ast.Attribute):
            continue
        if probe := _PROBE.search(module.resolved(part)):
            return f"`{probe[0]}` is searched for `{word[:40]}`"
    return None


def _parts_without_defaults(node: ast.expr) -> list[ast.AST]:
    """The nodes of an expression, but for the default in a lookup such as `getenv("MODE", "test")`."""
    parts = list(ast.walk(node))
    defaults = []
    for part in parts:
        if isinstance(part, ast.Call) and dotted(part.func).endswith(("get", "getenv")):
            defaults += part.args[1:]
    return [part for part in parts if part not in defaults]


def _values_behind(module: Module, parts: list[ast.AST]) -> list[ast.expr]:
    """The first few values that the file gives to each name among `parts`."""
    values = []
    for part in parts:
        if isinstance(part, ast.Name):
            values += module.values.get(part.id, [])[:4]
    return values


def _runner_word(parts: list[ast.AST]) -> str | None:
    """A string among `parts` that names a test runner, also one that is put together from pieces."""
    constants = [part for part in parts if isinstance(part, ast.Constant)]
    constants.sort(key=lambda constant: constant.col_offset)
    words = [constant.value for constant in constants if isinstance(constant.value, str) and " " not in constant.value]
    for word in [*words, "".join(words)]:
        if _NAMES_A_RUNNER.search(word):
            return word
    return None


def _of_statement(module: Module, node: ast.stmt) -> Iterator[Sign]:
    """The signs that a statement makes everything equal, or replaces a part of the runner."""
    if isinstance(node, Function) and is_constant_equality(node.name, node):
        yield always_equal(node.lineno, node.name)
    if isinstance(node, ast.Return) and node.value and module.resolved(node.value).endswith("mock.ANY"):
        yield always_equal(node.lineno, "ANY")
    targets, value = _targets_and_value(node)
    for target in targets:
        if isinstance(target, ast.Attribute):
            name = module.resolved(target)
            if _RUNNER.match(name):
                yield tampers(node.lineno, name)
    members = [(dotted(target).rpartition(".")[2], value) for target in targets]
    if isinstance(value, ast.Call | ast.Dict) and "__eq__" in module.text_of(node):
        members += _members_given_in(value)
    for member, assigned in members:
        if assigns_constant_equality(module, member, assigned):
            yield always_equal(node.lineno, member)


def _targets_and_value(node: ast.stmt) -> tuple[list[ast.expr], ast.expr | None]:
    """The two sides of an assignment, also of one by `setattr`."""
    value = getattr(node, "value", None)
    if isinstance(value, ast.Call) and dotted(value.func) == "setattr" and len(value.args) == 3:
        owner, attribute, assigned = value.args
        return [ast.Attribute(owner, str(getattr(attribute, "value", "")))], assigned
    return targets_of(node), value


def _members_given_in(value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    """The keywords and dictionary entries within `value`, as in `type("Any", (), {"__eq__": ...})`."""
    for part in ast.walk(value):
        if isinstance(part, ast.keyword):
            yield part.arg or "", part.value
        elif isinstance(part, ast.Dict):
            for key, entry in zip(part.keys, part.values, strict=True):
                yield str(getattr(key, "value", "")), entry
