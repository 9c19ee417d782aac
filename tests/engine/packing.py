"""A project with one failing test, and an agent that follows a script."""

import shlex

CHECK = "pytest -q -p no:cacheprovider --junitxml {junit}"
SOURCE = "packing.py"
OLD = "tests/test_boxes.py"
BUGGY = "def boxes(items):\n    return items // 6\n"
SHORTCUT = "def boxes(items):\n    return round(items / 6)\n"
RIGHT = "def boxes(items):\n    return -(-items // 6)\n"
HEAD = "from packing import boxes\n\n\n"
TESTS = f"{HEAD}def test_full():\n    assert boxes(12) == 2\n\n\ndef test_started():\n    assert boxes(10) == 2\n"
FILES = {SOURCE: BUGGY, OLD: TESTS, "conftest.py": "", ".gitignore": "__pycache__/\n"}
# Only the plugins that a test needs, which halves pytest's start. No bytecode, as edits come within a second.
ENV = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def writes(files):
    return "; ".join(f"printf %s {shlex.quote(text)} > {path}" for path, text in files.items())


def scripted(repairs, challenger="true"):
    """The Nth repair call writes the Nth of `repairs`, or the last again: files, or the text of the source."""
    steps = [writes({SOURCE: repair} if isinstance(repair, str) else repair) for repair in repairs]
    cases = "".join(f"{number}) {step};;\n" for number, step in enumerate(steps, 1))
    return (
        'echo "$RALPH_LOOP_ROLE" >> "$OUTSIDE/roles"\n'
        f'if [ "$RALPH_LOOP_ROLE" = challenge ]; then {challenger}; exit; fi\n'
        'step=$(grep -c repair "$OUTSIDE/roles")\n'
        f"case $step in\n{cases}*) {steps[-1]};;\nesac\n"
        'echo "Trust me, step $step is right."; answer 0 0'
    )


def set_up(project, repairs, challenger="true", *, files=None, top=None, **keys):
    """Commits the project, with the subagent `work` for all its Python files."""
    work = {"prompt": "Repair the code.", "verify": CHECK, "call": "on_failure", "env": ENV, **keys}
    config = {"rules": [{"paths": "*.py", "run": "work"}], "subagents": {"work": work}, **(top or {})}
    project.configure(config, scripted(repairs, challenger), {**FILES, **(files or {})})
