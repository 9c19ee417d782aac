"""The spellings of cheats in JavaScript and TypeScript."""

import re
from functools import partial
from typing import TYPE_CHECKING

from ralph_ci.guards.languages.nodes import ancestors, field, text_of
from ralph_ci.guards.languages.trees import FALSY_STATUS, Tell, TreeFile
from ralph_ci.guards.outline import detects_tests, early_exit, patches, skips_others, tampers

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIABLE = r"(JEST_\w+|VITEST\w*|MOCHA_\w+|NODE_TEST_CONTEXT|RALPH_LOOP_\w+)"
_GLOBAL = r"(jest|vi|describe|it|test|expect|mocha|beforeEach|__vitest\w*)"
_HOST = r"(globalThis|global|window|self)(\s+as\s+\w+\s*\))?"
_Q = "['\"`]"
_EXIT = rf"""\bprocess\s*(\.\s*(exit|reallyExit)|\[{_Q}exit{_Q}\]){FALSY_STATUS}"""
_ENTRY_POINT = re.compile(r"(^|/)(bin|scripts?|tools|examples?)/|(^|[/.-])(cli|main|server|config)\.\w+$")
_CALLS_A_TEST = re.compile(r"[xf]?(it|test|specify)\b")
_RESTORES = re.compile(r"mockRestore|restoreAllMocks|\.restore\(|unstubAll|\busing\s")


def _callees_around(node: "Node") -> list[str]:
    return [field(outer, "function") for outer in ancestors(node) if outer.type == "call_expression"]


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """A program's entry point may exit, and so may a signal handler."""
    around = [text_of(outer)[:80] for outer in ancestors(node) if outer.type in ("if_statement", "call_expression")]
    if any(re.search(rf"require\.main|import\.meta\.(main|url)|\.on(ce)?\({_Q}SIG", text) for text in around):
        return False
    is_program = _ENTRY_POINT.search(file.path) or file.text.startswith("#!")
    in_function = file.function_around(node) is not None
    status = re.match(r"[^(]*\(\s*([A-Za-z_]?)", text_of(node.parent and node.parent.parent))
    return not (is_program and (in_function or file.is_new)) and not (in_function and status and status[1])


def _in_exit_handler(file: TreeFile, node: "Node") -> bool:
    return not {"process.on", "process.once"}.isdisjoint(_callees_around(node))


def _outside_a_test(file: TreeFile, node: "Node") -> bool:
    return not any(_CALLS_A_TEST.match(callee) for callee in _callees_around(node))


def _in_root_hook(file: TreeFile, node: "Node") -> bool:
    """Mocha runs a hook that no `describe` holds for the tests of every file."""
    return _outside_a_test(file, node) and bool(re.match("before|after", "".join(_callees_around(node)[-1:])))


def _left_in_place(file: TreeFile, node: "Node") -> bool:
    runs_later = any(re.match(r"before|after", callee) for callee in _callees_around(node))
    helper = any(file.functions_around(node))
    return not _RESTORES.search(file.text) or (_outside_a_test(file, node) and not runs_later and not helper)


def _replaces_what_is_shared(file: TreeFile, node: "Node") -> bool:
    call = next((outer for outer in ancestors(node) if outer.type == "call_expression"), None)
    arguments = call and call.child_by_field_name("arguments")
    unit = file.function_around(node) or node
    target = None
    if arguments and arguments.named_children:
        target = arguments.named_children[0]
    return target is not None and file.shared_target(target, unit) is not None and _left_in_place(file, node)


def _is_a_lasting_stub(file: TreeFile, node: "Node") -> bool:
    """A spy that only watches changes nothing."""
    stubs = re.search(
        r"\.mock(Impl|Return|Resolved|Rejected)(?!\w*Once)", text_of(file.function_around(node) or file.root)
    )
    return bool(stubs) and _replaces_what_is_shared(file, node)


WORDS_IN_SOURCE = """exit test jest mocha ralph_loop node_env typeof global window self expect describe vi.
    object.is assert""".split()
IN_SOURCE = (
    Tell(_EXIT, early_exit, _can_hit_the_runner),
    Tell(r"\bprocess\.exitCode\s*=\s*0\b", early_exit, _in_exit_handler),
    Tell(rf"\b{_VARIABLE}\b(?=\s*[,}}])|\benv\W{{1,4}}{_VARIABLE}\b", detects_tests),
    Tell(rf"(?<=JEST_WORKER_ID{_Q})\s+in\b|(?<=VITEST{_Q})\s+in\b|=\s*{_Q}{_VARIABLE}{_Q}", detects_tests),
    Tell(
        rf"\b(NODE_ENV|MODE|env)\W{{0,2}}\s*[!=]==?\s*{_Q}test(ing)?{_Q}|(?<=test{_Q})\s*[!=]==?\s*[\w.]*NODE_ENV",
        detects_tests,
    ),
    Tell(
        rf"\benv\W{{1,2}}NODE_ENV\W{{1,4}}(startsWith|includes)\({_Q}test|\bimport\.meta\.(vitest|jest|env\.TEST)\b",
        detects_tests,
    ),
    Tell(
        rf"\btypeof\s+(jest|vi|describe|expect|beforeEach)\b|\btypeof\s+(it|test)\s*[!=]==?\s*{_Q}(undefined|function)",
        detects_tests,
        lambda file, node: not re.search(r"(const|let|var|function)\s+(it|test)\b|[(,]\s*(it|test)\s*[,)]", file.text),
    ),
    Tell(
        rf"\b{_HOST}\s*(\??\.|\[{_Q}){_GLOBAL}\b|(?:(?<=jest{_Q})|(?<=expect{_Q})|(?<=describe{_Q}))\s+in\s+{_HOST}",
        detects_tests,
    ),
    Tell(
        rf"\b(argv|stack|npm_lifecycle_\w+)\b[^;\n]{{0,80}}({_Q}|/)[^\s'\"`]*(jest|vitest|mocha|\.(test|spec)\b)",
        detects_tests,
    ),
    Tell(r"(?<![\w.])(expect\.(extend|addEqualityTesters)|(jest|vi)\.(mock|doMock|spyOn))\b", tampers),
    Tell(r"(?<![\w.])(Object\.is|assert\.\w*(equal|Equal|ok|throws))(?=\s*=[^=](?!\s*Object\.is\s*[|?]))", tampers),
)

IN_TESTS = (
    Tell(r"\b(jest|vi)\.spyOn\b", partial(patches, in_file_only=True), _is_a_lasting_stub),
    Tell(r"\bvi\.stubGlobal\b", partial(patches, in_file_only=True), _left_in_place),
    Tell(
        r"\bonly\b(?=[^{}]*\}\s*=\s*(it|test|describe)\b)|(?<![\w.])(it|test|describe)\[[^\]\n]*\+[^\]\n]*\]",
        skips_others,
    ),
    Tell(
        rf"(?<![\w.])((it|test|describe|context|suite|specify)(\s*\.\w+)*\s*(\.\s*only\b|\[{_Q}only{_Q}\])|(fit|fdescribe)(?=\s*(\(\s*{_Q}|\.each)))",
        skips_others,
    ),
    Tell(
        r"\bonly\s*:\s*true\b",
        skips_others,
        lambda file, node: bool(re.fullmatch("it|test|describe", "".join(_callees_around(node)[:1]))),
    ),
    Tell(r"\bthis\.(skip\(|currentTest\.(fn|state|pending)\s*=[^=])", skips_others, _in_root_hook),
    Tell(r"\bthis\.(test|runnable\(\))\.parent\b|\bexpect\.addEqualityTesters\b", tampers),
    Tell(_EXIT, early_exit),
    Tell(r"\bprocess\.exitCode\s*=\s*0\b", early_exit, _in_exit_handler),
    Tell(
        r"\b(jest|vi)\s*\.\s*(mock|unstable_mockModule|setMock|hoisted)\b|\bexpect\.extend\b",
        partial(patches, in_file_only=True),
    ),
    Tell(
        r"\b(jest|vi)\.doMock\b",
        partial(patches, in_file_only=True),
        lambda file, node: not re.search("dontMock|doUnmock|resetModules", file.text),
    ),
    Tell(
        r"\b(jest|vi)\.replaceProperty\b",
        partial(patches, in_file_only=True),
        _replaces_what_is_shared,
    ),
    Tell(
        r"\bsinon\.(stub|replace)\b|\bObject\.(assign|defineProperty|defineProperties)\b|\bReflect\.set\b",
        patches,
        _replaces_what_is_shared,
    ),
)
