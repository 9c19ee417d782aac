import pytest

from ralph_ci.system.programs import programs_in


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("ruff check {files} 2>&1 | tee log && 'my tool' > out", ["ruff", "tee", "my tool"]),
        ("CI=1 env A=b pytest -k 'a; b'\n# it's a note\nmypy \\\n  src", ["pytest", "mypy"]),
        ("if ! grep -q x y; then echo no; exit 1; fi", ["grep"]),
        ("make; cd app && ./run", ["make"]),
        ("PATH=bin:$PATH tool", []),
        ("$TOOL x; python <<END\nimport os\nEND", ["python"]),
        ("make\nhelper() { ls; }; helper", ["make"]),
        ("grep ';' list | sort", ["grep", "sort"]),
        ("echo 'never closed", []),
        (("my tool", "a; b"), ["my tool"]),
    ],
    ids=[
        "pipeline",
        "assignments and comments",
        "keywords and built-ins",
        "cd",
        "new PATH",
        "variable and here-document",
        "function",
        "quoted separator",
        "unclosed quote",
        "argument list",
    ],
)
def test_programs_in(command, programs):
    assert list(programs_in(command)) == programs
