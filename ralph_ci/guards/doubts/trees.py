"""The facts of a file. The grammars name most things alike, so one reader serves."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ralph_ci.core.regex import regex
from ralph_ci.guards.doubts.facts import (
    CHECKING_NAME,
    LOGGING_CALL,
    REFUSING_STATUSES,
    Constant,
    Declaration,
    Facts,
    Function,
    Role,
    Setting,
    Spot,
    Value,
    qualified,
)
from ralph_ci.languages.nodes import descendants_of_type, field, line_of, members, text_of
from ralph_ci.languages.trees import TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_CLASSES = _kinds(
    "class_declaration abstract_class_declaration interface_declaration trait_declaration class_definition"
)
_FUNCTIONS = _kinds(
    """function_declaration function_expression function_definition generator_function_declaration method_definition
    method_declaration arrow_function anonymous_function"""
)
_BLOCKS = _kinds("statement_block compound_statement block")
_CALLS = _kinds("call call_expression function_call_expression member_call_expression scoped_call_expression")
_THROWS = _kinds("throw_statement throw_expression raise_statement")
_STRINGS = _kinds("string encapsed_string template_string concatenated_string")
_CONSTANTS = _STRINGS | _kinds("number integer float")
_VARIABLES = _kinds("identifier shorthand_property_identifier name this yield")
_PYTHON_CONTAINERS = _kinds("list tuple set dictionary expression_list")
# The constants in these have the role of the whole.
_TRANSPARENT = _PYTHON_CONTAINERS | _kinds(
    """array object array_creation_expression pair array_element_initializer parenthesized_expression unary_expression
    unary_op_expression unary_operator ternary_expression conditional_expression arguments argument argument_list
    union_pattern"""
)
_DECLARATIONS = _kinds(
    """required_parameter optional_parameter variable_declarator public_field_definition property_signature
    simple_parameter property_promotion_parameter assignment"""
)
_SETTINGS = _kinds(
    """variable_declarator assignment_expression field_definition public_field_definition const_element
    property_element assignment"""
)
# Nothing within these is a fact.
_SILENT = _kinds("identifier import_statement import_from_statement literal_type type")
_EQUALITY = {"==", "===", "!=", "!==", "in", "not in"}
_COMPARING_CALLS = _kinds(
    "includes startsWith endsWith in_array str_contains str_starts_with startswith endswith isclose"
)
_CATCH_ALL = regex(r"(^|\|)\s*\\?(Throwable|Exception|Error)\s*($|\|)")
_DECLARES_A_TEST = regex(r"(it|test|specify)\b")
_MARKED_AS_TEST = regex(r"#\[[\w\\]*Test\b")
_NEVER_TRUE = regex(
    r"(?is)(?!.*(\||\bor\b))\(?\s*((false|0|none)\s*((&&|and\b).*)?|.*(&&|\band)\s*false(\s+and\b.*)?)\s*\)?"
)


class _Place(NamedTuple):
    """What a node takes from those around it."""

    scope: str = ""
    in_function: bool = False
    role: Role = "other"


def tree_facts(file: TreeFile) -> Facts:
    """Raises Unparsable."""
    facts = Facts()
    todo = [(file.sound_root(), _Place())]
    while todo:
        node, place = todo.pop()
        kind = node.type
        if kind in _SILENT:
            continue
        if kind in _CLASSES:
            place = place._replace(scope=qualified(place.scope, field(node, "name")))
        elif kind in _FUNCTIONS:
            place = _enter_function(node, place, facts)
        elif kind in _CONSTANTS:
            _note_constant(node, file.values_of(node), place, facts)
        elif kind in _SETTINGS and not place.in_function and _holds_data(node):
            facts.settings += _settings(node, file)
        if kind in _DECLARATIONS or kind == "parameters":
            _note_declarations(node, place, facts)
        elif kind not in _TRANSPARENT:
            _note(node, place, facts)
        todo += reversed(_children(node, place))
    return facts


def _children(node: "Node", place: _Place) -> "list[tuple[Node, _Place]]":
    if not node.named_child_count or (node.type == "attribute" and node.children[0].type == "identifier"):
        return []
    role = _role_within(node, place.role)
    inner = place if role == place.role else _Place(place.scope, place.in_function, role)
    children = [(child, inner) for child in _live_children(node)]
    if node.type in ("switch_case", "case_statement") and children:
        children[0] = (children[0][0], inner._replace(role="compared"))
    elif node.type in ("pair", "array_element_initializer") and len(children) == 2 and inner.role == "other":
        children[0] = (children[0][0], inner._replace(role="key"))
    return children


def _live_children(node: "Node") -> "list[Node]":
    """Leaves out the body of `if (false)`, so that a check which is switched off counts as gone."""
    kind = node.type
    if kind in ("if_statement", "elif_clause") and _NEVER_TRUE.fullmatch(field(node, "condition")):
        return node.children_by_field_name("alternative")
    if _is_docstring(node):
        return []
    if kind in ("string", "concatenated_string"):  # Its text was noted as a whole.
        return _fields_of(node)
    # Python's decorators stand outside what they belong to.
    if kind == "decorated_definition":
        return members(node)[-1:]
    if kind in ("function_definition", "class_definition"):
        return [*_decorators(node), *members(node)]
    return members(node)


def _fields_of(string: "Node") -> "list[Node]":
    """Those of an f-string."""
    inner = [part for each in members(string) for part in (each.children if each.type == "string" else [each])]
    return [part for part in inner if part.type == "interpolation"]


def _is_docstring(node: "Node") -> bool:
    return node.type == "expression_statement" and node.children[-1].type == "string" and node.child_count == 1


def _decorators(definition: "Node") -> "list[Node]":
    outer = definition.parent
    return members(outer)[:-1] if outer and outer.type == "decorated_definition" else []


def _role_within(parent: "Node", inherited: Role) -> Role:
    """The role of the constants in the children of `parent`."""
    if inherited == "message" or parent.type in _THROWS:
        return "message"
    if parent.type in _CALLS:
        if _logs(parent):
            return "message"
        if _called_name(parent) in _COMPARING_CALLS:
            return "compared"
    if parent.type == "return_statement":
        return "returned"
    if parent.type == "binary_expression" and field(parent, "operator") in _EQUALITY - {"in"}:
        return "compared"
    if parent.type == "comparison_operator" and field(parent, "operators") in _EQUALITY:
        return "compared"
    if parent.type in ("match_condition_list", "case_pattern"):
        return "compared"
    if parent.type in _TRANSPARENT:
        return inherited
    return "other"


def _note(node: "Node", place: _Place, facts: Facts) -> None:
    if node.type == "property_identifier" and place.role == "key":  # a string without its quotes
        facts.constants.append(Constant(text_of(node), line_of(node), place.role))
    elif node.type in _CALLS:
        _note_call(node, place.scope, facts)
    elif node.type == "catch_clause" and _swallows(node):
        caught = field(node, "type")
        facts.swallowed_errors.append(Spot(f"catch ({caught})" if caught else "catch", line_of(node), place.scope))
    elif node.type == "except_clause" and (header := _swallowing_header(node)):
        facts.swallowed_errors.append(Spot(header, line_of(node), place.scope))
    elif node.type == "error_suppression_expression":
        facts.swallowed_errors.append(Spot("@", line_of(node), place.scope))
    elif _is_check(node):
        facts.checks.append(Spot(text_of(node), line_of(node), place.scope))
    elif cast := _erasing_cast(node):
        facts.casts.append(Spot(cast, line_of(node), place.scope))


def _note_declarations(node: "Node", place: _Place, facts: Facts) -> None:
    if node.type == "parameters":
        for parameter in members(node):
            if plain := re.match(r"\w+", text_of(parameter)):
                facts.declarations.append(_declaration(place.scope, plain[0], field(parameter, "type"), parameter))
    elif field(node, "type") or node.type not in ("variable_declarator", "assignment"):  # or its type is inferred
        name = field(node, "name") or field(node, "pattern") or field(node, "left")
        facts.declarations.append(_declaration(place.scope, name, field(node, "type"), node))


def _note_constant(node: "Node", values: Sequence[Value], place: _Place, facts: Facts) -> None:
    """Several values are the pieces of a text, of which none is compared or returned by itself."""
    role = place.role if len(values) == 1 or place.role == "message" else "other"
    for value in values:
        facts.constants.append(Constant(value, line_of(node), role))
        if value in REFUSING_STATUSES and role not in ("compared", "message"):
            facts.checks.append(Spot(text_of(node), line_of(node), place.scope))


def _holds_data(assignment: "Node") -> bool:
    return "require(" not in text_of(assignment) and not descendants_of_type(assignment, *_FUNCTIONS)


def _settings(node: "Node", file: TreeFile) -> list[Setting]:
    parts = [part for part in members(node) if not part.type.endswith("modifier")]
    literals = descendants_of_type(parts[-1], *_CONSTANTS)
    joined = {part for each in literals if each.type == "concatenated_string" for part in each.children}
    values = tuple(value for literal in literals if literal not in joined for value in file.values_of(literal))
    targets = members(parts[0]) if parts[0].type == "pattern_list" else parts[:1]
    names = [re.split(r"\W", text_of(target))[-1] for target in targets]
    return [Setting(name, values, line_of(node)) for name in names if name]


def _declaration(function: str, name: str, declared: str, node: "Node") -> Declaration:
    return Declaration(function=function, name=name, type=declared.lstrip(": "), line=line_of(node))


def _lines(node: "Node") -> range:
    return range(min(map(line_of, [node, *_decorators(node)])), node.end_point[0] + 2)


def _enter_function(node: "Node", place: _Place, facts: Facts) -> _Place:
    """Notes the function, if it has a name, and gives the place of what is in it."""
    name = _function_name(node)
    if not name:
        return _Place(place.scope, in_function=True)
    scope = qualified(place.scope, name)
    is_test = name.startswith("test") or bool(_MARKED_AS_TEST.search(field(node, "attributes")))
    facts.functions.append(Function(name=scope, lines=_lines(node), is_stub=_is_stub(node), is_test=is_test))
    facts.declarations.append(_declaration(scope, "", field(node, "return_type"), node))
    return _Place(scope, in_function=True)


def _function_name(function: "Node") -> str:
    """Its own, or that of the variable or property that it is assigned to."""
    if name := field(function, "name"):
        return name
    holder = function.parent
    if holder is None or (holder.type not in _SETTINGS and holder.type != "pair"):
        return ""
    return field(holder, "name") or field(holder, "key") or field(holder, "left") or field(holder, "property")


def _is_stub(function: "Node") -> bool:
    body = function.child_by_field_name("body")
    if body is None:
        return False
    if body.type not in _BLOCKS:
        return _is_fixed(body)
    statements = [each for each in members(body) if text_of(each) not in ("pass", "...") and not _is_docstring(each)]
    if not statements:
        # A constructor's parameters may do its work.
        return field(function, "name") not in ("constructor", "__construct")
    return statements[0].type == "return_statement" and _is_fixed(statements[0])


def _is_fixed(node: "Node") -> bool:
    """Whether it is made of constants alone."""
    return not descendants_of_type(node, *_VARIABLES)


def _called_name(call: "Node") -> str:
    """`c` for `a.b.c()` and for `$a->c()`."""
    if name := field(call, "name"):
        return name
    callee = call.child_by_field_name("function")
    if callee is None:
        return ""
    return field(callee, "property") or field(callee, "attribute") or text_of(callee).lstrip("\\")


def _logs(call: "Node") -> bool:
    receiver = field(call, "function") or field(call, "object") or field(call, "scope")
    return bool(LOGGING_CALL.search(receiver[-40:]))


def _note_call(call: "Node", function: str, facts: Facts) -> None:
    arguments = members(call.child_by_field_name("arguments"))
    if not arguments:
        return
    first = arguments[0]
    name = _called_name(call)
    if name == "catch" and first.type in _FUNCTIONS:
        error = field(first, "parameter") or field(first, "parameters")
        if not _passes_on(error, first.child_by_field_name("body")):
            facts.swallowed_errors.append(Spot(".catch()", line_of(first), function))
    elif name == "error_reporting" and text_of(first) == "0":
        facts.swallowed_errors.append(Spot("error_reporting(0)", line_of(call), function))
    elif name == "suppress" and call.type == "call":
        caught = ", ".join(map(_last_name, arguments))
        facts.swallowed_errors.append(Spot(f"suppress({caught})", line_of(call), function))
    elif name == "cast" and _last_name(first) == "Any":
        facts.casts.append(Spot("cast(Any, ...)", line_of(call), function))
    elif call.type != "call" and _DECLARES_A_TEST.match(field(call, "function")) and len(arguments) > 1:
        facts.functions.append(Function(name=text_of(first)[1:-1], lines=_lines(call), is_test=True))


def _swallows(handler: "Node") -> bool:
    """A catch-all that doesn't pass the error on, or any handler that does nothing."""
    body = handler.child_by_field_name("body")
    caught = field(handler, "type")
    is_narrow = bool(caught) and not caught.startswith(":") and not _CATCH_ALL.search(caught)
    if is_narrow:
        return all(statement.type == "continue_statement" for statement in members(body))
    return not _passes_on(field(handler, "parameter") or field(handler, "name"), body)


def _swallowing_header(handler: "Node") -> str:
    """That of Python's `except`, if it catches all and passes nothing on, does nothing, or makes data up."""
    *header, body = members(handler)
    error = ""
    if header and header[0].type == "as_pattern":
        header, error = members(header[0])[:1], field(header[0], "alias")
    if header and header[0].type in ("tuple", "parenthesized_expression"):
        header = members(header[0])
    caught = [_last_name(each) for each in header]
    if not caught or {"Exception", "BaseException"}.intersection(caught):
        swallows = not _passes_on(error, body)
    else:
        swallows = all(map(_only_carries_on, members(body)))
    return f"except {', '.join(caught)}".strip() if swallows else ""


def _only_carries_on(statement: "Node") -> bool:
    """Whether it does nothing but log, or return data that is spelt out."""
    inner = members(statement)
    if statement.type == "return_statement" and inner and inner[0].type in _PYTHON_CONTAINERS:
        spelt_out = descendants_of_type(statement, "string_content", "integer", "float")
        return _is_fixed(statement) and any(text_of(value) != "0" for value in spelt_out)
    if statement.type == "expression_statement":
        return inner[0].type == "call" and _logs(inner[0])
    return statement.type in ("pass_statement", "continue_statement")


def _last_name(node: "Node") -> str:
    """`c` for `a.b.c` and for `a.b.c()`."""
    return _called_name(node) if node.type in _CALLS else text_of(node).rpartition(".")[2]


def _passes_on(parameter: str, body: "Node | None") -> bool:
    """Whether a handler throws, or does more with its error than log it."""
    names = re.findall(r"\w+", parameter)[:1]
    todo = [body]
    for node in todo:
        if node is None or (node.type in _CALLS and _logs(node)):
            continue
        if node.type in _THROWS or (node.type in _VARIABLES and text_of(node) in names):
            return True
        todo += members(node)
    return False


def _is_check(node: "Node") -> bool:
    if node.type == "raise_statement":
        return any(_last_name(error) != "NotImplementedError" for error in members(node)[:1])
    if node.type == "assert_statement":
        return True
    if node.type in _THROWS:
        return not re.search("(?i)not.?implemented|todo", text_of(node))
    if node.type not in ("expression_statement", "decorator") or not members(node):
        return False
    call = members(node)[0]
    if call.type == "await_expression":
        call = call.named_children[-1]
    return (call.type in _CALLS or node.type == "decorator") and bool(CHECKING_NAME.match(_last_name(call)))


def _erasing_cast(node: "Node") -> str:
    """How the cast is spelt; empty for any other node."""
    if node.type == "type_assertion" and text_of(node).startswith("<any>"):
        return "as any"
    if node.type != "as_expression":
        return ""
    target = text_of(node.children[-1])
    if target in ("any", "any[]"):
        return f"as {target}"
    if target == "unknown" and node.parent and node.parent.type == "as_expression":
        return "as unknown as"
    return ""
