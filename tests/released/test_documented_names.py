"""The functions, classes and tables that docs/architecture.md of release 2039bcc names can still be imported.

The files that it gives only as places to start reading are not among them.
"""

from importlib import import_module
from pkgutil import resolve_name

import pytest

NAMES = [
    "core.config:Config",
    "core.changes:ChangeSet",
    "core.results:RunResult",
    "core.findings:Finding",
    "core.verdict:decide",
    "core.verdict:judge_run",
    "agents:PRESET_NAMES",
    "agents.transcript:Transcript",
    "checks:BUILTIN_NAMES",
    "guards:_GUARDS",
    "guards:_TEST_GUARDS",
    "hosts:CI_HOSTS",
    "hosts:Host",
    "reports:FORMATS",
]

# For each place of "Adding one": the released modules, and what each must have.
MODULES = {
    "agents.presets": ("cursor claude codex gemini opencode pi copilot aider", ["PRESET"]),
    "checks": ("duplicates http references translations", ["SETTINGS", "run"]),
    "hosts": ("github gitlab other_ci", ["host"]),
    "reports.formats": ("json junit markdown codequality sarif html", ["render"]),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_can_be_imported(name):
    assert resolve_name(f"ralph_ci.{name}")


@pytest.mark.parametrize("package", MODULES)
def test_a_tables_modules_have_the_documented_names(package):
    module_names, attributes = MODULES[package]
    for module_name in module_names.split():
        module = import_module(f"ralph_ci.{package}.{module_name}")
        for attribute in attributes:
            assert hasattr(module, attribute), module_name
