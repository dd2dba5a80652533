"""Earth Engine runs a function on its side, so it is called here once, on placeholders, to see what it builds.

The interpreter's host cannot call into it, so `x.map(...)` becomes `_ee_traced(x).map(...)`.
"""

# ruff: noqa: F821
from typing import Any

# The host gives these.
_ee_is_object: Any
_ee_is_function: Any
_ee_placeholders: Any
_ee_function: Any
_ee_method: Any


class _EeTracer:
    def __init__(self, receiver: Any) -> None:
        self.receiver = receiver

    def function(self, method: str, given: Any) -> Any:
        if not _ee_is_function(given):
            return given
        placeholders = _ee_placeholders(self.receiver, method)
        return _ee_function(placeholders, given(*placeholders))

    def call(self, method: str, positional: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        traced = [self.function(method, given) for given in positional]
        keywords = {name: self.function(method, given) for name, given in keywords.items()}
        return _ee_method(self.receiver, method, *traced, **keywords)

    def map(self, *positional: Any, **keywords: Any) -> Any:
        return self.call("map", positional, keywords)

    def iterate(self, *positional: Any, **keywords: Any) -> Any:
        return self.call("iterate", positional, keywords)

    def aside(self, function: Any, *more: Any) -> Any:
        function(self.receiver, *more)
        return self.receiver


def _ee_traced(receiver: Any) -> Any:
    return _EeTracer(receiver) if _ee_is_object(receiver) else receiver
