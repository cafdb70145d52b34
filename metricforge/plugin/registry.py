"""Every definition and shipped card, by name."""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from metricforge.errors import MetricForgeError
from metricforge.plugin import discovery
from metricforge.plugin.definitions import Definition
from metricforge.plugin.discovery import Plugin
from metricforge.plugin.extensions import Extension

T = TypeVar("T")


class Registry:
    """A name that two plugins claim is an error when it is used, so other cards still run."""

    def __init__(self, plugins: tuple[Plugin, ...]) -> None:
        self.plugins = plugins
        self.definitions: dict[str, dict[Definition, Plugin]] = {}
        self.functions: dict[str, dict[Definition, Plugin]] = {}
        self.baselines: dict[str, dict[Definition, Plugin]] = {}
        self.positions: dict[str, dict[Definition, Plugin]] = {}
        self.charts: dict[str, dict[Extension, Plugin]] = {}
        self.findings: dict[str, dict[Extension, Plugin]] = {}
        self.analyses: dict[str, dict[Extension, Plugin]] = {}
        self.cards: dict[str, dict[Path, Plugin]] = {}
        apart: dict[str, dict[str, Any]] = {
            "function": self.functions,
            "baseline": self.baselines,
            "position": self.positions,
            "chart": self.charts,
            "finding": self.findings,
            "analysis": self.analyses,
        }
        for plugin in plugins:
            for found in plugin.definitions:
                table = apart.get(found.kind, self.definitions)
                table.setdefault(found.name, {}).setdefault(found, plugin)
            for path in plugin.cards:
                self.cards.setdefault(path.stem, {}).setdefault(path.resolve(), plugin)

    @cached_property
    def options(self) -> dict[str, Any]:
        """Every option of every plugin, with its default."""
        found = (d for p in self.plugins for d in p.definitions if isinstance(d, Definition))
        return {name: option.default for d in found for name, option in d.options.items()}

    def default(self, option: str, home: Plugin | None) -> Any:
        """A plugin's formulas mean its own default, where others have the option too."""
        own = _registry_of((home,)).options if home else {}
        return own.get(option, self.options.get(option))

    def with_plugins(self, sources: Iterable[object]) -> "Registry":
        new = [plugin for plugin in map(discovery.given, sources) if not self._has(plugin)]
        return _registry_of((*self.plugins, *new)) if new else self

    def _has(self, plugin: Plugin) -> bool:
        return {*plugin.definitions} <= {found for p in self.plugins for found in p.definitions}

    def definition(self, name: str, home: Plugin | None = None) -> tuple[Definition, Plugin]:
        return chosen(name, self.definitions[name], home)

    def card(self, name: str) -> Path:
        return chosen(name, self.cards[name])[0]

    def broken(self) -> str:
        """A sentence on the plugins that did not load, for an error about an unknown name."""
        return "".join(f" The {p} did not load: {p.fault}." for p in self.plugins if p.fault)


def chosen(name: str, claims: dict[T, Plugin], home: Plugin | None = None) -> tuple[T, Plugin]:
    """Who is meant by a name. `home` is the plugin whose function or card uses it.

    A plugin means its own. A user means what they have just written, and otherwise must not have
    to guess.
    """
    own = {claim: plugin for claim, plugin in claims.items() if plugin == home}
    wants_loose = home is None or home.is_loose
    claims = own or {c: p for c, p in claims.items() if p.is_loose == wants_loose} or claims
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
    main = [Plugin("__main__", definitions=loose, is_loose=True)] if loose else []
    return _registry_of((*discovery.installed(), *given, *main))
