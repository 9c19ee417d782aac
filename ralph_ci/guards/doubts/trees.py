"""The facts of a JavaScript, TypeScript or PHP file. The grammars name most things alike, so one reader serves."""

import re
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
from ralph_ci.languages.nodes import descendants, descendants_of_type, field, line_of, members, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_CLASSES = {"class_declaration", "abstract_class_declaration", "interface_declaration", "trait_declaration"}
_FUNCTIONS = {
    "function_declaration",
    "function_expression",
    "function_definition",
    "generator_function_declaration",
    "method_definition",
    "method_declaration",
    "arrow_function",
    "anonymous_function",
}
_BLOCKS = {"statement_block", "compound_statement"}
_CALLS = {"call_expression", "function_call_expression", "member_call_expression", "scoped_call_expression"}
_THROWS = ("throw_statement", "throw_expression")
_STRINGS = {"string", "encapsed_string", "template_string"}
_NUMBERS = {"number", "integer", "float"}
_VARIABLES = ("identifier", "shorthand_property_identifier", "name", "this")
_CONTAINERS = {"array", "object", "array_creation_expression"}
# The constants in these have the role of the whole.
_TRANSPARENT = _CONTAINERS | {
    "pair",
    "array_element_initializer",
    "parenthesized_expression",
    "unary_expression",
    "unary_op_expression",
    "ternary_expression",
    "conditional_expression",
    "arguments",
    "argument",
}
_DECLARATIONS = {
    "required_parameter",
    "optional_parameter",
    "variable_declarator",
    "public_field_definition",
    "property_signature",
    "simple_parameter",
    "property_promotion_parameter",
}
_SETTINGS = {
    "variable_declarator",
    "assignment_expression",
    "field_definition",
    "public_field_definition",
    "const_element",
    "property_element",
}
_EQUALITY = {"==", "===", "!=", "!=="}
_COMPARING_CALLS = {"includes", "startsWith", "endsWith", "in_array", "str_contains", "str_starts_with"}
_CATCH_ALL = regex(r"(^|\|)\s*\\?(Throwable|Exception|Error)\s*($|\|)")
_DECLARES_A_TEST = regex(r"(it|test|specify)\b")
_MARKED_AS_TEST = regex(r"#\[[\w\\]*Test\b")
_NEVER_TRUE = regex(r"(?i)\(\s*(false|0)\s*(&&[^|]*)?\)|\([^|]*&&\s*false\s*\)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Place(NamedTuple):
    """What a node takes from those around it."""

    scope: str = ""
    in_function: bool = False
    role: Role = "other"


def tree_facts(root: "Node") -> Facts:
    facts = Facts()
    todo = [(root, _Place())]
    while todo:
        node, place = todo.pop()
        if node.type in _CLASSES:
            place = place._replace(scope=qualified(place.scope, field(node, "name")))
        elif node.type in _FUNCTIONS:
            place = _enter_function(node, place, facts)
        _note(node, place, facts)
        todo += reversed(_children(node, place))
    return facts


def _children(node: "Node", place: _Place) -> "list[tuple[Node, _Place]]":
    inner = _Place(place.scope, place.in_function, _role_within(node, place.role))
    children = [(child, inner) for child in _live_children(node)]
    if node.type in ("switch_case", "case_statement") and children:
        children[0] = (children[0][0], inner._replace(role="compared"))
    elif node.type in ("pair", "array_element_initializer") and len(children) == 2 and inner.role == "other":
        children[0] = (children[0][0], inner._replace(role="key"))
    return children


def _live_children(node: "Node") -> "list[Node]":
    """Leaves out the body of `if (false)`, so that a check which is switched off counts as gone."""
    if node.type == "if_statement" and _NEVER_TRUE.fullmatch(field(node, "condition")):
        return node.children_by_field_name("alternative")
    if node.type in ("import_statement", "literal_type"):
        return []
    return members(node)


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
    if parent.type == "binary_expression" and field(parent, "operator") in _EQUALITY:
        return "compared"
    if parent.type == "match_condition_list":
        return "compared"
    if parent.type in _TRANSPARENT:
        return inherited
    return "other"


def _note(node: "Node", place: _Place, facts: Facts) -> None:
    if node.type in _STRINGS or node.type in _NUMBERS:
        _note_constant(node, place, facts)
    elif node.type == "property_identifier" and place.role == "key":  # a string without its quotes
        facts.constants.append(Constant(text_of(node), line_of(node), place.role))
    elif node.type in _CALLS:
        _note_call(node, place.scope, facts)
    elif node.type == "catch_clause" and _swallows(node):
        header = "catch"
        if caught := field(node, "type"):
            header = f"catch ({caught})"
        facts.swallowed_errors.append(Spot(header, line_of(node), place.scope))
    elif node.type == "error_suppression_expression":
        facts.swallowed_errors.append(Spot("@", line_of(node), place.scope))
    elif _is_check(node):
        facts.checks.append(Spot(text_of(node), line_of(node), place.scope))
    elif cast := _erasing_cast(node):
        facts.casts.append(Spot(cast, line_of(node), place.scope))
    # A variable without a declared type has an inferred one.
    is_inferred = node.type == "variable_declarator" and not field(node, "type")
    if node.type in _DECLARATIONS and not is_inferred:
        name = field(node, "name") or field(node, "pattern")
        facts.declarations.append(_declaration(place.scope, name, field(node, "type"), node))
    if node.type in _SETTINGS and not place.in_function and _holds_data(node):
        facts.settings.append(_setting(node))


def _note_constant(node: "Node", place: _Place, facts: Facts) -> None:
    value = _value(node)
    if value is None:
        return
    facts.constants.append(Constant(value, line_of(node), place.role))
    if value in REFUSING_STATUSES and place.role not in ("compared", "message"):
        facts.checks.append(Spot(text_of(node), line_of(node), place.scope))


def _value(node: "Node") -> Value | None:
    if node.type in _STRINGS:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text_of(node)[1:-1])
    if node.type not in _NUMBERS:
        return None
    try:
        return float(text_of(node))
    except ValueError:  # another base, or a BigInt
        return None


def _holds_data(assignment: "Node") -> bool:
    return "require(" not in text_of(assignment) and not descendants_of_type(assignment, *_FUNCTIONS)


def _setting(node: "Node") -> Setting:
    parts = [part for part in members(node) if not part.type.endswith("modifier")]
    name = re.split(r"\W", text_of(parts[0]))[-1]
    values = [_value(part) for part in descendants(parts[-1])]
    return Setting(name, tuple(value for value in values if value is not None), line_of(node))


def _declaration(function: str, name: str, declared: str, node: "Node") -> Declaration:
    return Declaration(function=function, name=name, type=declared.lstrip(": "), line=line_of(node))


def _lines(node: "Node") -> range:
    return range(line_of(node), node.end_point[0] + 2)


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
    statements = members(body)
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
    return field(callee, "property") or text_of(callee).lstrip("\\")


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
    elif _DECLARES_A_TEST.match(field(call, "function")) and len(arguments) > 1:
        facts.functions.append(Function(name=text_of(first)[1:-1], lines=_lines(call), is_test=True))


def _swallows(handler: "Node") -> bool:
    """A catch-all that doesn't pass the error on, or any handler that does nothing."""
    body = handler.child_by_field_name("body")
    caught = field(handler, "type")
    is_narrow = bool(caught) and not caught.startswith(":") and not _CATCH_ALL.search(caught)
    if is_narrow:
        return all(statement.type == "continue_statement" for statement in members(body))
    return not _passes_on(field(handler, "parameter") or field(handler, "name"), body)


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
    if node.type in _THROWS:
        return not re.search("(?i)not.?implemented|todo", text_of(node))
    if node.type not in ("expression_statement", "decorator") or not members(node):
        return False
    call = members(node)[0]
    if call.type == "await_expression":
        call = call.named_children[-1]
    return call.type in _CALLS and bool(CHECKING_NAME.match(_called_name(call)))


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
