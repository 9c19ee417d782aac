"""Regular expressions that are compiled at their first use. A hook or an audit loads many, and uses a handful."""

import re
from functools import cached_property
from typing import AnyStr, Generic, cast


def regex(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Like `re.compile`. Use the result's own methods: the functions of `re` don't take it."""
    return cast("re.Pattern[AnyStr]", _Deferred(source, flags))


class _Deferred(Generic[AnyStr]):
    def __init__(self, source: AnyStr, flags: int) -> None:
        self._source: AnyStr = source
        self._flags = flags

    @cached_property
    def _compiled(self) -> re.Pattern[AnyStr]:
        return re.compile(self._source, self._flags)

    def __getattr__(self, name: str) -> object:
        attribute = getattr(self._compiled, name)
        setattr(self, name, attribute)  # so that the next use doesn't come through here
        return attribute
