"""Running the plugins' findings: the sentences that open a result."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from metricforge.errors import MetricForgeError
from metricforge.plugin.discovery import Plugin
from metricforge.plugin.extensions import Extension
from metricforge.plugin.registry import Registry, chosen

Extensions = Mapping[str, dict[Extension, Plugin]]


def needs_of(result: object, *tables: Extensions) -> list[Any]:
    """What these extensions will ask for. One that fails here says so when it is run."""
    needs: list[Any] = []
    for extension in (each for table in tables for claims in table.values() for each in claims):
        with suppress(Exception):
            needs += extension.needs(result) if extension.needs else ()
    return needs


def sentences(result: object, registry: Registry) -> Iterator[str]:
    """One finding's fault spares the others."""
    for name, claims in registry.findings.items():
        try:
            said = chosen(name, claims)[0].function(result)
            yield from filter(None, map(_text, said if isinstance(said, Iterator) else [said]))
        except Exception as error:
            kind = "" if isinstance(error, MetricForgeError) else f"{type(error).__name__}: "
            yield f"The finding {name!r} is left out. {kind}{error}"


def _text(said: object) -> str | None:
    if said is None or isinstance(said, str):
        return said
    raise MetricForgeError(f"It gave a {type(said).__name__}. Return a sentence or None.")
