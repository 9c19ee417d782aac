"""Which side of a cross-check a changed file is on."""

import pytest

from ralph_ci.core.guard import GuardPolicy, Inspection
from ralph_ci.core.trees import FileChange
from ralph_ci.guards.sides import sides_of

CMAKE = "add_library(fees fees.c)\n\nenable_testing()\nadd_test(small small)\n"
RUST = "fn fee() -> u8 { 5 }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn small() { assert!(fee() > 1); }\n}\n"
CASES = {
    "code": ("src/fees.py", "", "x = 1", "source"),
    "data": ("rates.json", "{}", "[]", "source"),
    "code that is named like prose": ("src/LICENSE.py", "", "x = 1", "source"),
    "a fixture": ("tests/data/rates.json", "{}", "[]", "tests"),
    "set-up": ("conftest.py", None, "", "tests"),
    "a runner's settings": ("vitest.config.ts", None, "export default {}", "tests"),
    "a runner's section": ("pyproject.toml", "", "[tool.pytest.ini_options]\naddopts = '-x'", "tests"),
    "a linter's section": ("pyproject.toml", "", "[tool.ruff]\nline-length = 99", "source"),
    "a version": ("package.json", '{"version": "1"}', '{"version": "2"}', "source"),
    "a linter's settings": (".eslintrc.json", "{}", "[]", "neither"),
    "prose": ("docs/fees.md", "", "Fees.", "neither"),
    "a pipeline": (".github/workflows/ci.yml", "", "on: push", "neither"),
    "a build's tests": ("CMakeLists.txt", CMAKE, CMAKE + "add_test(edge edge)\n", "tests"),
    "a build's source": ("CMakeLists.txt", CMAKE, CMAKE.replace("fees.c", "fees.c tax.c"), "source"),
    "a build's both": ("CMakeLists.txt", CMAKE, CMAKE.replace("fees.c", "tax.c") + "add_test(edge edge)\n", "both"),
    "inline tests": ("src/lib.rs", RUST, RUST.replace("> 1", "> 2"), "tests"),
    "beside inline tests": ("src/lib.rs", RUST, "// Fees.\n" + RUST.replace("5", "7"), "source"),
    "with inline tests": ("src/lib.rs", RUST, RUST.replace("5", "7").replace("> 1", "> 6"), "both"),
}


@pytest.mark.parametrize(("path", "before", "after", "side"), CASES.values(), ids=CASES)
def test_a_files_side(path, before, after, side):
    edit = FileChange.of(path, None if before is None else before.encode(), after.encode())
    assert sides_of(Inspection([edit], GuardPolicy(), (), edit.old_tree, edit.new_tree)) == {path: side}
