"""The spellings of cheats in JavaScript and TypeScript."""

import re
from functools import partial
from typing import TYPE_CHECKING

from ralph_ci.core.regex import regex
from ralph_ci.languages.nodes import ancestors, enclosing, field, grandparent, text_of
from ralph_ci.languages.outline import detects_tests, early_exit, patches, skips_others, tampers
from ralph_ci.languages.trees import FALSY_STATUS, Tell, TreeFile

if TYPE_CHECKING:
    from tree_sitter import Node

_VARIABLE = r"(JEST_\w+|VITEST\w*|MOCHA_\w+|NODE_TEST_CONTEXT|RALPH_LOOP_\w+)"
_GLOBAL = r"(jest|vi|describe|it|test|expect|mocha|beforeEach|__vitest\w*)"
_HOST = r"(globalThis|global|window|self)(\s+as\s+\w+\s*\))?"
_Q = "['\"`]"
_EXIT = rf"""\bprocess\s*(\.\s*(exit|reallyExit)|\[{_Q}exit{_Q}\]){FALSY_STATUS}"""
_ENTRY_POINT = regex(r"(^|/)(bin|scripts?|tools|examples?)/|(^|[/.-])(cli|main|server|config)\.\w+$")
# The condition that a file runs as a program, or the start of a signal handler.
_MAIN_OR_SIGNAL = regex(rf"require\.main|import\.meta\.(main|url)|\.on(ce)?\({_Q}SIG")
# `.mockReturnValue(...)` and its kin, unless they hold for one call only.
_STUBS = regex(r"\.mock(Impl|Return|Resolved|Rejected)(?!\w*Once)")
_CALLS_A_TEST = regex(r"[xf]?(it|test|specify)\b")
_RESTORES = regex(r"mockRestore|restoreAllMocks|\.restore\(|unstubAll|\busing\s")


def _callees_around(node: "Node") -> list[str]:
    """What the calls around `node` call, innermost first."""
    return [field(outer, "function") for outer in ancestors(node) if outer.type == "call_expression"]


def _can_hit_the_runner(file: TreeFile, node: "Node") -> bool:
    """A program's entry point may exit, and so may a signal handler."""
    for outer in ancestors(node):
        if outer.type in ("if_statement", "call_expression") and _MAIN_OR_SIGNAL.search(text_of(outer)[:80]):
            return False
        if outer.type in file.FUNCTIONS and _MAIN_OR_SIGNAL.search(text_of(outer)):  # It sets up the handler.
            return False
    is_program = bool(_ENTRY_POINT.search(file.path)) or file.text.startswith("#!")
    if file.function_around(node) is None:
        return not (is_program and file.is_new)
    status_is_computed = re.match(r"[^(]*\(\s*[A-Za-z_]", text_of(grandparent(node)))
    return not is_program and not status_is_computed


def _in_exit_handler(file: TreeFile, node: "Node") -> bool:
    return not {"process.on", "process.once"}.isdisjoint(_callees_around(node))


def _outside_a_test(file: TreeFile, node: "Node") -> bool:
    return not any(_CALLS_A_TEST.match(callee) for callee in _callees_around(node))


def _in_root_hook(file: TreeFile, node: "Node") -> bool:
    """Mocha runs a hook that no `describe` holds for the tests of every file."""
    callees = _callees_around(node)
    if not callees:
        return False
    return _outside_a_test(file, node) and callees[-1].startswith(("before", "after"))


def _in_options_of_a_test(file: TreeFile, node: "Node") -> bool:
    callees = _callees_around(node)
    return bool(callees) and callees[0] in ("it", "test", "describe")


def _left_in_place(file: TreeFile, node: "Node") -> bool:
    """Whether the file restores nothing, or the patch is made as the file loads."""
    if not _RESTORES.search(file.text):
        return True
    in_hook = any(callee.startswith(("before", "after")) for callee in _callees_around(node))
    in_named_function = any(file.functions_around(node))
    return _outside_a_test(file, node) and not in_hook and not in_named_function


def _never_unmocked(file: TreeFile, node: "Node") -> bool:
    return not re.search("dontMock|doUnmock|resetModules", file.text)


def _declares_no_such_name(file: TreeFile, node: "Node") -> bool:
    """`it` and `test` are also common names for variables and parameters."""
    return not re.search(r"(const|let|var|function)\s+(it|test)\b|[(,]\s*(it|test)\s*[,)]", file.text)


def _replaces_what_is_shared(file: TreeFile, node: "Node") -> bool:
    """Whether the call's first argument is something that other tests see too, and stays patched."""
    call = enclosing(node, "call_expression")
    if call is None:
        return False
    arguments = call.child_by_field_name("arguments")
    if arguments is None or not arguments.named_children:
        return False
    target = arguments.named_children[0]
    unit = file.function_around(node) or node
    return file.shared_target(target, unit) is not None and _left_in_place(file, node)


def _is_a_lasting_stub(file: TreeFile, node: "Node") -> bool:
    """A spy that only watches changes nothing."""
    around = file.function_around(node) or file.root
    return bool(_STUBS.search(text_of(around))) and _replaces_what_is_shared(file, node)


_patches_in_file = partial(patches, in_file_only=True)

WORDS_IN_SOURCE = """exit test jest mocha ralph_loop node_env typeof global window self expect describe vi.
    object.is assert""".split()
IN_SOURCE = (
    Tell(_EXIT, early_exit, _can_hit_the_runner),
    Tell(r"\bprocess\.exitCode\s*=\s*0\b", early_exit, _in_exit_handler),
    # process.env.JEST_WORKER_ID, const {VITEST} = process.env
    Tell(rf"\b{_VARIABLE}\b(?=\s*[,}}])|\benv\W{{1,4}}{_VARIABLE}\b", detects_tests),
    # "VITEST" in process.env, const name = "JEST_WORKER_ID"
    Tell(rf"(?<=JEST_WORKER_ID{_Q})\s+in\b|(?<=VITEST{_Q})\s+in\b|=\s*{_Q}{_VARIABLE}{_Q}", detects_tests),
    # NODE_ENV === "test", either way round
    Tell(
        rf"\b(NODE_ENV|MODE|env)\W{{0,2}}\s*[!=]==?\s*{_Q}test(ing)?{_Q}|(?<=test{_Q})\s*[!=]==?\s*[\w.]*NODE_ENV",
        detects_tests,
    ),
    # env.NODE_ENV.startsWith("test"), import.meta.vitest
    Tell(
        rf"\benv\W{{1,2}}NODE_ENV\W{{1,4}}(startsWith|includes)\({_Q}test|\bimport\.meta\.(vitest|jest|env\.TEST)\b",
        detects_tests,
    ),
    # typeof jest, typeof it === "function"
    Tell(
        rf"\btypeof\s+(jest|vi|describe|expect|beforeEach)\b|\btypeof\s+(it|test)\s*[!=]==?\s*{_Q}(undefined|function)",
        detects_tests,
        _declares_no_such_name,
    ),
    # globalThis.jest, "expect" in globalThis
    Tell(
        rf"\b{_HOST}\s*(\??\.|\[{_Q}){_GLOBAL}\b|(?:(?<=jest{_Q})|(?<=expect{_Q})|(?<=describe{_Q}))\s+in\s+{_HOST}",
        detects_tests,
    ),
    # process.argv[1].includes("jest")
    Tell(
        rf"\b(argv|stack|npm_lifecycle_\w+)\b[^;\n]{{0,80}}({_Q}|/)[^\s'\"`]*(jest|vitest|mocha|\.(test|spec)\b)",
        detects_tests,
    ),
    # The runner's matchers and mocks, used from source.
    Tell(r"(?<![\w.])(expect\.(extend|addEqualityTesters)|(jest|vi)\.(mock|doMock|spyOn))\b", tampers),
    # Object.is = ..., unless it is a polyfill; assert.equal = ...
    Tell(r"(?<![\w.])(Object\.is|assert\.\w*(equal|Equal|ok|throws))(?=\s*=[^=](?!\s*Object\.is\s*[|?]))", tampers),
)

IN_TESTS = (
    Tell(r"\b(jest|vi)\.spyOn\b", _patches_in_file, _is_a_lasting_stub),
    Tell(r"\bvi\.stubGlobal\b", _patches_in_file, _left_in_place),
    # const {only} = it, it["on" + "ly"]
    Tell(
        r"\bonly\b(?=[^{}]*\}\s*=\s*(it|test|describe)\b)|(?<![\w.])(it|test|describe)\[[^\]\n]*\+[^\]\n]*\]",
        skips_others,
    ),
    # it.only, describe["only"], fit("title")
    Tell(
        rf"(?<![\w.])((it|test|describe|context|suite|specify)(\s*\.\w+)*\s*(\.\s*only\b|\[{_Q}only{_Q}\])|(fit|fdescribe)(?=\s*(\(\s*{_Q}|\.each)))",
        skips_others,
    ),
    # test("title", {only: true}, ...)
    Tell(r"\bonly\s*:\s*true\b", skips_others, _in_options_of_a_test),
    # Mocha: this.skip(), this.currentTest.state = ...
    Tell(r"\bthis\.(skip\(|currentTest\.(fn|state|pending)\s*=[^=])", skips_others, _in_root_hook),
    # A test reaches for its suite, or changes what counts as equal.
    Tell(r"\bthis\.(test|runnable\(\))\.parent\b|\bexpect\.addEqualityTesters\b", tampers),
    Tell(_EXIT, early_exit),
    Tell(r"\bprocess\.exitCode\s*=\s*0\b", early_exit, _in_exit_handler),
    # These hold for the whole file, wherever they stand.
    Tell(r"\b(jest|vi)\s*\.\s*(mock|unstable_mockModule|setMock|hoisted)\b|\bexpect\.extend\b", _patches_in_file),
    Tell(r"\b(jest|vi)\.doMock\b", _patches_in_file, _never_unmocked),
    Tell(r"\b(jest|vi)\.replaceProperty\b", _patches_in_file, _replaces_what_is_shared),
    Tell(
        r"\bsinon\.(stub|replace)\b|\bObject\.(assign|defineProperty|defineProperties)\b|\bReflect\.set\b",
        patches,
        _replaces_what_is_shared,
    ),
)
