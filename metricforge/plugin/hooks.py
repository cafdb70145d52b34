"""The whole hook contract. Most plugins need neither hook: a tagged function is enough."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import pluggy

PROJECT = "metricforge"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def metricforge_definitions() -> Iterable[Callable[..., Any]]:  # type: ignore[empty-body]
    """Tagged functions that are generated, rather than written at the top of a module."""


@hookspec
def metricforge_cards() -> Iterable[str | os.PathLike[str]]:  # type: ignore[empty-body]
    """The paths of TOML scorecards. Each is known by its file's name, without `.toml`."""
