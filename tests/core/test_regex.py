import gc
import importlib
import pkgutil
import re

import ralph_ci
from ralph_ci.core.regex import regex


def test_a_deferred_pattern_keeps_its_flags():
    assert regex("a.b", re.DOTALL | re.IGNORECASE).findall("A\nb") == ["A\nb"]


def test_every_deferred_pattern_of_the_package_compiles():
    for module in pkgutil.walk_packages(ralph_ci.__path__, "ralph_ci."):
        importlib.import_module(module.name)
    deferred = type(regex(""))
    patterns = [candidate for candidate in gc.get_objects() if type(candidate) is deferred]
    assert len(patterns) > 200
    for pattern in patterns:
        assert pattern.pattern
