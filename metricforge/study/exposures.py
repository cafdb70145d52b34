"""Settling the columns that `neutralize` and options name: their patterns and their kinds."""

import re
from collections.abc import Sequence
from typing import Any

from metricforge.cards.loading import LoadedCard
from metricforge.data.labels import as_number
from metricforge.data.readings import Number
from metricforge.data.roles import Finder, matching
from metricforge.errors import MetricForgeError
from metricforge.io.table import Source, filled_cells
from metricforge.plan.graph import below, of_kind
from metricforge.plan.inputs import SYMBOL
from metricforge.plan.nodes import DataColumn, Node
from metricforge.plan.stages import GROUP
from metricforge.study.models import ModelRows
from metricforge.study.opening import Opening

# Whole numbers under such a name are labels, and a fit on their size would mean nothing.
LABEL_NAME = re.compile(
    r"(sector|industry|country|region|exchange|group|cluster|code|gics|naics|(\b|_)(sic|icb|ind|id))"
    r"[_ ]?(l|level)?[_ ]?\d*$",
    re.IGNORECASE,
)


def with_columns_found(loaded: LoadedCard, opening: Opening) -> LoadedCard:
    """With each pattern such as `feature_*` spelled out, and each exposure of labels as a group."""
    card = loaded.card
    if not card.neutralize and "*" not in repr(card.options):
        return loaded  # a card's faults are found before any file is opened
    sources = list(opening.sources.values())
    names = sources[0].names
    options = {name: _spelled_out(value, names) for name, value in card.options.items()}
    exposures = dict.fromkeys(_spelled_out(card.neutralize or [], names))
    marked = [f"group({name})" if _is_label(name, sources) else name for name in exposures]
    return loaded.updated(options=options, neutralize=marked or None)


def _spelled_out(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [name for item in value for name in matching(item, names) or [item]]
    return (isinstance(value, str) and matching(value, names)) or value


def _is_label(name: str, sources: Sequence[Source]) -> bool:
    if GROUP.fullmatch(name):
        return False
    return name == SYMBOL or any(
        _holds_labels(s, Finder(s).named(name, "neutralize")) for s in sources
    )


def _holds_labels(source: Source, name: str) -> bool:
    if source.holds_text(name):
        return True
    cells = filled_cells(source.head(name)) if LABEL_NAME.search(name) else []
    return bool(cells) and all((as_number(cell) or 0.0).is_integer() for cell in cells)


def refuse_empty(neutral: Node | None, source: Source, rows: ModelRows) -> None:
    """An exposure without values would take nothing out, and the result would not show it."""
    for node in of_kind(DataColumn, below(filter(None, [neutral]))):
        name = rows.columns.extra[node.stored.column]
        if not filled_cells(source.head(name)):
            is_number = isinstance(node.stored, Number)
            if not (
                rows.survey.extent(Number(name)).count if is_number else rows.backend.labels(name)
            ):
                raise MetricForgeError(
                    f"Column {name!r} of {rows.label} has no values, so it cannot be neutralised."
                )
