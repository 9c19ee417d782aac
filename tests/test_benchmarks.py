"""The benchmarks are too slow for this suite, but none may be broken by a rename."""

import sys

import pytest

from tests.project import CHECKOUT

# `fuzz` needs atheris, which is an extra; its targets in `fuzzing` don't.
MODULES = [
    ".".join(file.relative_to(CHECKOUT).with_suffix("").parts)
    for file in sorted(CHECKOUT.glob("benchmarks/**/*.py"))
    if file.name != "fuzz.py" and "corpus" not in file.parts
]


@pytest.mark.parametrize("module", MODULES)
def test_a_benchmark_can_be_imported(project, module):
    done = project.execute(sys.executable, "-c", f"import sys; sys.path.append({str(CHECKOUT)!r}); import {module}")
    assert (done.code, done.stderr) == (0, "")
