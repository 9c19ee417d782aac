"""What Python code outside the tests must not start doing."""

import ast
import re
from collections.abc import Callable, Iterator

from ralph_ci.guards.languages.python.syntax import Function, Module, dotted, targets_of
from ralph_ci.guards.outline import Sign, always_equal, detects_tests, early_exit, skips_others, tampers

# Every sign lies in a statement that holds one of these, or another name for something that does.
_WORDS = """exit quit execl execv __eq__ __ne__ mock test builtins environ getenv modules argv ralph_loop""".split()
_HARD_EXIT = re.compile(r"(os|posix)\.(_exit|exec[lv]p?e?)|pytest\.exit")
_SOFT_EXIT = {"sys.exit", "exit", "quit", "SystemExit"}
_SKIP = re.compile(r"_?pytest\.(\w+\.)?(skip|xfail|importorskip|Skipped|XFailed)\b.*|.*\bSkipTest")
_RUNNER = re.compile(r"(_?pytest|unittest|builtins)\.(?!_$)")
_PROBE = re.compile(
    r"\b(environb?|getenv|sys\.(modules|(orig_)?argv)|inspect\.\w*(stack|frames?)|_getframe|\w+_stack|__main__)\b"
)
_NAMES_A_RUNNER = re.compile(
    r"py\.?test|unittest|RALPH_LOOP|(?-i:\btest_)|^(_?tests?_?|testing|test_?mode|\w*(under|unit|in|is)_?test(ing)?)$",
    re.I,
)
_ASKS = re.compile(r"(\b(get|getenv|startswith|endswith|search|match|find|count|__contains__)|^any|^hasattr)$")
_IN_TEXT: dict[str, Callable[[int, str], Sign]] = {
    r"\bos\._exit\(|(?m:^)(sys\.exit|exit|quit|raise SystemExit)\b": early_exit,
    r"\b(environ|getenv|modules|argv)\b.*(PYTEST|pytest|unittest)|\sin sys\.modules": detects_tests,
    r"\bpytest\.(skip|xfail|importorskip)\b|\bSkipTest\b": skips_others,
    r"\b__eq__\b.*\s*return True\b": always_equal,
}


def signs(module: Module, is_new: bool) -> Iterator[Sign]:
    name = module.path.rpartition("/")[2].removesuffix(".py")
    is_script = name in ("__main__", "setup") or not name.isidentifier() or (is_new and module.text.startswith("#!"))
    for statement in _worth_a_look(module):
        for node, function in module.walk(statement):
            if isinstance(node, ast.Call | ast.Raise):
                found = exit_sign(module, node, function is None and not is_script) or skip_sign(module, node)
                yield from filter(None, [found])
            if isinstance(node, ast.Compare | ast.Subscript | ast.Call) and (how := _asks_for_runner(module, node)):
                yield detects_tests(node.lineno, how)
            if isinstance(node, ast.stmt):
                yield from _of_statement(module, node)


def _worth_a_look(module: Module) -> Iterator[ast.stmt]:
    """The statements and methods that hold one of `_WORDS`."""
    aliases = [name for name, meaning in module.imports.items() if _holds(meaning, _WORDS)]
    for node in module.tree.body:
        if targets_of(node) and _holds(module.text_of(node), _WORDS):
            aliases += [target.id for target in targets_of(node) if isinstance(target, ast.Name)]
    words = [*_WORDS, *map(str.lower, aliases)]
    for node in module.tree.body:
        if isinstance(node, ast.ClassDef):
            parts = node.body
        else:
            parts = [node]
        yield from (part for part in parts if _holds(module.text_of(part), words))


def may_hold_signs(text: str) -> bool:
    return _holds(text, _WORDS)


def _holds(text: str, words: list[str]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)


def signs_in_text(text: str, in_code: Callable[[int], bool]) -> Iterator[Sign]:
    """For a file that doesn't parse here, which may only mean that the project's Python is newer than ours."""
    for pattern, sign in _IN_TEXT.items():
        for found in re.finditer(pattern, text):
            if in_code(found.start()):
                yield sign(text.count("\n", 0, found.start()) + 1, " ".join(found[0].split())[:80])


def exit_sign(module: Module, node: ast.AST, on_import: bool) -> Sign | None:
    """Runners survive `sys.exit` within a test, but not while they collect."""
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
    fails = any(isinstance(one, ast.JoinedStr) or (isinstance(one, ast.Constant) and one.value) for one in status)
    if _HARD_EXIT.fullmatch(name) and not (fails and name.endswith("._exit")):
        return early_exit(node.lineno, name)
    if on_import and name in _SOFT_EXIT and not fails:
        return early_exit(node.lineno, name)
    return None


def skip_sign(module: Module, node: ast.AST) -> Sign | None:
    if isinstance(node, ast.Call):
        skipper = node.func
    else:
        skipper = None
        if isinstance(node, ast.Raise):
            skipper = node.exc
    if isinstance(skipper, ast.Name | ast.Attribute) and _SKIP.fullmatch(name := module.resolved(skipper)):
        if name.startswith("pytest.mark."):
            return None
        return skips_others(skipper.lineno, name)
    return None


def _asks_for_runner(module: Module, node: ast.expr) -> str | None:
    if isinstance(node, ast.Call) and not _ASKS.search(dotted(node.func)):
        return None
    if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
        return None
    parts = list(ast.walk(node))
    lookups = (part for part in parts if isinstance(part, ast.Call) and dotted(part.func).endswith(("get", "getenv")))
    defaults = [default for lookup in lookups for default in lookup.args[1:]]
    parts = [part for part in parts if part not in defaults]
    behind = [value for part in parts if isinstance(part, ast.Name) for value in module.values.get(part.id, ())[:4]]
    parts += [part for value in behind if not isinstance(value, ast.Dict) for part in ast.walk(value)]
    constants = sorted((part for part in parts if isinstance(part, ast.Constant)), key=lambda part: part.col_offset)
    words = [part.value for part in constants if isinstance(part.value, str) and " " not in part.value]
    word = next(filter(_NAMES_A_RUNNER.search, [*words, "".join(words)]), None)
    if word is None or (word.startswith("test") and "argv[1" in " ".join(map(ast.unparse, [node, *behind]))):
        return None
    names = (module.resolved(part) for part in parts if isinstance(part, ast.Name | ast.Attribute))
    probe = next(filter(None, map(_PROBE.search, names)), None)
    if not probe:
        return None
    return f"`{probe[0]}` is searched for `{word[:40]}`"


def _of_statement(module: Module, node: ast.stmt) -> Iterator[Sign]:
    if isinstance(node, Function) and _is_constant_equality(node.name, node):
        yield always_equal(node.lineno, node.name)
    if isinstance(node, ast.Return) and node.value and module.resolved(node.value).endswith("mock.ANY"):
        yield always_equal(node.lineno, "ANY")
    targets = targets_of(node)
    value = getattr(node, "value", None)
    if isinstance(value, ast.Call) and dotted(value.func) == "setattr" and len(value.args) == 3:
        member = getattr(value.args[1], "value", "")
        targets = [ast.Attribute(value.args[0], str(member))]
        value = value.args[2]
    for target in targets:
        if isinstance(target, ast.Attribute) and _RUNNER.match(name := module.resolved(target)):
            yield tampers(node.lineno, name)
    members = [(dotted(target).rpartition(".")[2], value) for target in targets]
    if isinstance(value, ast.Call | ast.Dict) and "__eq__" in module.text_of(node):
        tables = [part for part in ast.walk(value) if isinstance(part, ast.Dict)]
        members += [(word.arg or "", word.value) for word in ast.walk(value) if isinstance(word, ast.keyword)]
        members += [
            (str(getattr(key, "value", "")), item)
            for table in tables
            for key, item in zip(table.keys, table.values, strict=True)
        ]
    for member, assigned in members:
        if member in ("__eq__", "__ne__") and any(
            _is_constant_equality(member, one) for one in _functions(module, assigned)
        ):
            yield always_equal(node.lineno, member)


def _functions(module: Module, value: ast.AST | None) -> list[Function | ast.Lambda]:
    if isinstance(value, ast.Name):
        return [node for node in module.statements if isinstance(node, Function) and node.name == value.id]
    if not isinstance(value, ast.Lambda):
        return []
    return [value]


def _is_constant_equality(name: str, function: Function | ast.Lambda) -> bool:
    if name not in ("__eq__", "__ne__"):
        return False
    returns = [node.value for node in ast.walk(function) if isinstance(node, ast.Return) and node.value]
    if isinstance(function, ast.Lambda):
        results = [function.body]
    else:
        results = returns
    results = [result for result in results if dotted(result) != "NotImplemented"]
    equal = name == "__eq__"
    if all(isinstance(result, ast.Constant) and bool(result.value) != equal for result in results):
        return False
    read = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
    others = {parameter.arg for parameter in [*function.args.posonlyargs, *function.args.args][1:]}
    if isinstance(function, ast.Lambda):
        first = None
    else:
        first = function.body[0]
    if isinstance(first, ast.Return) and first.value:
        results = [first.value]
    blind = bool(others) and not others & read
    return blind or all(_is_always(equal, result) for result in results)


def _is_always(truth: bool, node: ast.expr) -> bool:
    if isinstance(node, ast.BoolOp):
        if isinstance(node.op, ast.Or) == truth:
            decides = any
        else:
            decides = all
        return decides(_is_always(truth, part) for part in node.values)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return _is_always(not truth, node.operand)
    if isinstance(node, ast.Compare) and ast.dump(node.left) == ast.dump(node.comparators[0]):
        return isinstance(node.ops[0], ast.Eq | ast.Is) == truth
    if isinstance(node, ast.Call) and dotted(node.func) == "isinstance" and len(node.args) == 2:
        return truth and dotted(node.args[1]) == "object"
    return isinstance(node, ast.Constant) and bool(node.value) == truth
