"""Every definition and shipped card, by name."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from metricforge.errors import MetricForgeError
from metricforge.plugin import discovery
from metricforge.plugin.definitions import Definition
from metricforge.plugin.discovery import Plugin

T = TypeVar("T")


class Registry:
    """A name that two plugins claim is an error when it is used, so other cards still run."""

    def __init__(self, plugins: tuple[Plugin, ...]) -> None:
        self.plugins = plugins
        self.definitions: dict[str, dict[Definition, Plugin]] = {}
        self.cards: dict[str, dict[Path, Plugin]] = {}
        for plugin in plugins:
            for definition in plugin.definitions:
                self.definitions.setdefault(definition.name, {}).setdefault(definition, plugin)
            for path in plugin.cards:
                self.cards.setdefault(path.stem, {}).setdefault(path.resolve(), plugin)

    def definition(self, name: str) -> tuple[Definition, Plugin]:
        return _only(name, self.definitions[name])

    def card(self, name: str) -> Path:
        return _only(name, self.cards[name])[0]

    def broken(self) -> str:
        """A sentence on the plugins that did not load, for an error about an unknown name."""
        return "".join(f" The {p} did not load: {p.fault}." for p in self.plugins if p.fault)


def _only(name: str, claims: dict[T, Plugin]) -> tuple[T, Plugin]:
    if len(claims) > 1:
        sides = " and by ".join(str(plugin) for plugin in claims.values())
        raise MetricForgeError(f"{name!r} is defined by {sides}. Rename or remove one of them.")
    return next(iter(claims.items()))


_registry_of = lru_cache(maxsize=16)(Registry)


def load_registry(extra: Iterable[object] = ()) -> Registry:
    """The installed plugins, then `extra`, then what a notebook or script has defined."""
    given = [discovery.given(source) for source in extra]
    named = {definition.name for plugin in given for definition in plugin.definitions}
    loose = tuple(d for d in discovery.interactive().definitions if d.name not in named)
    main = [Plugin("__main__", definitions=loose)] if loose else []
    registry = _registry_of((*discovery.installed(), *given, *main))
    for name in sorted(named):
        registry.definition(name)
    return registry
