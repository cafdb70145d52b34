"""The decorators for what works on a finished result: charts, findings and analyses."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar, overload

from metricforge.errors import MetricForgeError

F = TypeVar("F", bound=Callable[..., Any])
ExtensionKind = Literal["chart", "finding", "analysis"]
Needs = Callable[[Any], Iterable[Any]]
TAG = "__metricforge__"


@dataclass(frozen=True, eq=False)
class Extension:
    """A function whose first parameter is a `Result`."""

    kind: ExtensionKind
    name: str
    function: Callable[..., Any]
    section: str = ""
    every_model: bool = False  # a chart gets them all, and not only the report's few
    needs: Needs | None = None  # what it will ask of a result, so that one scan can serve all

    @property
    def description(self) -> str:
        return inspect.cleandoc(self.function.__doc__ or "")


def _tag(kind: ExtensionKind, function: F, name: str | None = None, **traits: Any) -> F:
    name = name or function.__name__
    if not name.isidentifier() or not inspect.signature(function).parameters:
        raise MetricForgeError(f"The {kind} {name!r} needs a plain name, and a result to work on.")
    setattr(function, TAG, Extension(kind, name, function, **traits))
    return function


@overload
def chart(function: F, /) -> F: ...
@overload
def chart(
    *,
    section: str = ...,
    name: str | None = ...,
    needs: Needs | None = ...,
    every_model: bool = ...,
) -> Callable[[F], F]: ...
def chart(function: Any = None, /, *, section: str = "More", **traits: Any) -> Any:
    """Adds to the report, under `section`, and to `result.figures()`."""
    if function is None:
        return partial(chart, section=section, **traits)
    return _tag("chart", function, section=section, **traits)


@overload
def finding(function: F, /) -> F: ...
@overload
def finding(*, name: str | None = ..., needs: Needs | None = ...) -> Callable[[F], F]: ...
def finding(function: Any = None, /, **traits: Any) -> Any:
    """Adds a sentence to those that open a result's report, its text and its notebook form."""
    return partial(finding, **traits) if function is None else _tag("finding", function, **traits)


def analysis(function: F, /) -> F:
    """Becomes a method of every result, under the function's name."""
    return _tag("analysis", function)
