"""Counts what makes the package harder to read than it need be.

python -m benchmarks.style [--list] [FOLDER]     # --list prints each place
"""

import ast
import statistics
import sys
from pathlib import Path

KINDS = ("conditional expression", "a, b = x, y", "import inside a function")


def places_in(tree):
    """Each finding's kind and line."""
    inner_imports = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.IfExp):
            yield KINDS[0], node.lineno
        if (
            isinstance(node, ast.Assign)
            and isinstance(node.targets[0], ast.Tuple)
            and isinstance(node.value, ast.Tuple)
        ):
            yield KINDS[1], node.lineno
        if isinstance(node, ast.FunctionDef):
            inner_imports.update(inner for inner in ast.walk(node) if isinstance(inner, ast.Import | ast.ImportFrom))
    for node in inner_imports:
        yield KINDS[2], node.lineno


def main(arguments):
    folders = [argument for argument in arguments if argument != "--list"] or ["ralph_ci"]
    counts = dict.fromkeys(KINDS, 0)
    lengths = []
    for file in sorted(Path(folders[0]).rglob("*.py")):
        source = file.read_text()
        lines = source.splitlines()
        lengths.append(len(lines))
        for kind, line in sorted(places_in(ast.parse(source))):
            counts[kind] += 1
            if "--list" in arguments:
                print(f"{file}:{line}: {kind}: {lines[line - 1].strip()}")
    print(f"Median, largest file (lines): {statistics.median(lengths):.0f}, {max(lengths)}")
    print(f"Conditional expressions per 1,000 lines: {counts[KINDS[0]] * 1000 / sum(lengths):.1f}")
    print(f"`a, b = x, y`: {counts[KINDS[1]]}")
    print(f"Imports inside functions: {counts[KINDS[2]]}")


if __name__ == "__main__":
    main(sys.argv[1:])
