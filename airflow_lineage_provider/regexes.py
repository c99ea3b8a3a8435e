"""Regular expressions that are compiled on first use, or else all at once in a process from which tasks are forked.

A task needs a few of the dozens that naming and redaction have, and compiling one costs as much as using it 100 times.
"""

import functools
import re
from typing import Any, cast

_ALL: list[_LazyPattern] = []


class _LazyPattern:
    def __init__(self, source: str) -> None:
        self._source = source

    @functools.cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, method := getattr(self.compiled, name))  # so that the next call goes straight to it
        return method


def lazy(source: str) -> re.Pattern[str]:
    """For a module's constants. Flags go in the pattern, as in ``(?i)``."""
    _ALL.append(pattern := _LazyPattern(source))
    return cast("re.Pattern[str]", pattern)


def compile_all() -> None:
    for pattern in _ALL:
        pattern.compiled  # noqa: B018
