"""Python's syntax tree as the tree that all languages share."""

import ast
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ralph_ci.languages.python.syntax import Function, is_docstring
from ralph_ci.languages.syntax_tree import FALSE, NULL, TRUE, SyntaxTree, node

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "===",
    ast.IsNot: "!==",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.And: "&&",
    ast.Or: "||",
}
_KINDS: dict[type[ast.AST], str] = {
    ast.If: "if",
    ast.For: "loop",
    ast.AsyncFor: "loop",
    ast.While: "loop",
    ast.Try: "try",
    ast.TryStar: "try",
    ast.ExceptHandler: "catch",
    ast.With: "with",
    ast.AsyncWith: "with",
    ast.Raise: "throw",
    ast.Await: "await",
    ast.List: "list",
    ast.Tuple: "list",
    ast.Set: "list",
}
_ONLY_SPELLING = {"ctx", "kind", "type_comment", "annotation", "returns"}


def common_tree(start: ast.AST, without: Iterable[ast.AST] = ()) -> SyntaxTree:
    return _Converter(without).convert(start)


class _Converter:
    def __init__(self, without: Iterable[ast.AST]) -> None:
        self._left_out = {id(part) for part in without}

    def convert(self, source: ast.AST) -> SyntaxTree:
        tree = self._statement(source) if isinstance(source, ast.stmt) else _leaf(source) or self._expression(source)
        return tree or self._generic(source)

    def _statement(self, source: ast.stmt) -> SyntaxTree | None:
        match source:
            case ast.Expr(value):
                return self.convert(value)
            case ast.Assert(test):
                return node("assert", self.convert(test))
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                return node("assign", self.convert(target), self.convert(value))
            case ast.Return(ast.expr() as value):
                return SyntaxTree("jump", "return", (self.convert(value),))
            case ast.Return() | ast.Break() | ast.Continue():
                return SyntaxTree("jump", type(source).__name__.lower())
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return self._function(source)
            case ast.ClassDef():
                header = self._all([*source.bases, *source.keywords])
                body = node("class", SyntaxTree("name", source.name), *header, self._block(source.body))
                return node("block", *self._marks(source.decorator_list), body)
        return None

    def _expression(self, source: ast.AST) -> SyntaxTree | None:
        match source:
            case ast.Attribute(value, attribute):
                return node("member", self.convert(value), SyntaxTree("name", attribute))
            case ast.Call(callee, arguments, keywords):
                return node("call", *self._all([callee, *arguments, *keywords]))
            case ast.keyword(str() as name, value):
                return node("keyword", SyntaxTree("name", name), self.convert(value))
            case ast.UnaryOp(ast.Not(), operand):
                return node("not", self.convert(operand))
            case ast.Compare(left, operators, others):
                sides = pairwise(self._all([left, *others]))
                links = zip(operators, sides, strict=True)
                return _joined(
                    "&&", [SyntaxTree("binary", _OPERATORS[type(operator)], pair) for operator, pair in links]
                )
            case ast.BoolOp(operator, operands):
                return _joined(_OPERATORS[type(operator)], self._all(operands))
            case ast.Dict(keys, values):
                pairs = (self._all([key or ast.Name("**"), value]) for key, value in zip(keys, values, strict=True))
                return SyntaxTree("list", "Dict", tuple(node("pair", *pair) for pair in pairs))
        return None

    def _function(self, function: Function) -> SyntaxTree:
        """Each mark and each parameter is a statement of its own, since a test's parameters are its fixtures."""
        signature = function.args
        parameters = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs]
        rest = [*signature.defaults, *signature.kw_defaults, signature.vararg, signature.kwarg]
        header = (SyntaxTree("name", function.name), *self._all([part for part in rest if part]))
        body = node(
            "block", *(SyntaxTree("parameter", parameter.arg) for parameter in parameters), self._block(function.body)
        )
        definition = SyntaxTree("function", type(function).__name__, (*header, body))
        return node("block", *self._marks(function.decorator_list), definition)

    def _marks(self, decorators: Sequence[ast.expr]) -> list[SyntaxTree]:
        return [node("mark", decorator) for decorator in self._all(decorators)]

    def _block(self, statements: Sequence[ast.stmt]) -> SyntaxTree:
        meaningful = [statement for statement in statements if not _does_nothing(statement)]
        return node("block", *self._all(meaningful))

    def _all(self, sources: Iterable[ast.AST]) -> tuple[SyntaxTree, ...]:
        return tuple(self.convert(source) for source in sources if id(source) not in self._left_out)

    def _generic(self, source: ast.AST) -> SyntaxTree:
        children: list[SyntaxTree] = []
        for name, value in ast.iter_fields(source):
            if name in _ONLY_SPELLING or value is None or value == []:
                continue
            if not isinstance(value, list):
                value = [value]
            if isinstance(value[0], ast.stmt):
                children.append(self._block(value))
                continue
            if name in ("lower", "upper", "step"):  # or `[1:]` and `[:1]` would be the same
                children.append(SyntaxTree("word", name))
            for part in value:
                if isinstance(part, ast.AST):
                    children.extend(self._all([part]))
                else:
                    children.append(SyntaxTree("word", str(part)))
        own_kind = type(source).__name__
        return SyntaxTree(_KINDS.get(type(source), own_kind), own_kind, tuple(children))


def _joined(operator: str, operands: Sequence[SyntaxTree]) -> SyntaxTree:
    tree = operands[0]
    for operand in operands[1:]:
        tree = SyntaxTree("binary", operator, (tree, operand))
    return tree


def _leaf(source: ast.AST) -> SyntaxTree | None:
    match source:
        case ast.Name(name):
            return SyntaxTree("name", name)
        case ast.Constant(None):
            return NULL
        case ast.Constant(True):
            return TRUE
        case ast.Constant(False):
            return FALSE
        case ast.Constant(int() | float() as number):
            return SyntaxTree("number", repr(number))
        case ast.Constant(str() as text) | ast.JoinedStr([ast.Constant(str() as text)]):
            return SyntaxTree("string", text)
        case ast.Constant(value):
            return SyntaxTree("string", repr(value))
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return SyntaxTree("number", repr(-number))
    return None


def _does_nothing(statement: ast.stmt) -> bool:
    if is_docstring(statement):
        return ">>>" not in ast.literal_eval(statement.value)
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    return isinstance(statement, ast.Pass)
