"""Opening the data: its columns, classes and models, and what each model's data means."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from metricforge.backends.choosing import backend_of
from metricforge.backends.memory import Backend
from metricforge.cards.settings import STAGE_SETTINGS, VIEW_SETTINGS, Settings
from metricforge.data.classes import BANDED, Classes, declared_classes, found_classes
from metricforge.data.labels import as_number, label_key
from metricforge.data.prices import Prices
from metricforge.data.readings import Number
from metricforge.data.roles import Finder
from metricforge.errors import MetricForgeError
from metricforge.io.loose import GIVEN
from metricforge.io.opening import open_source, open_sources
from metricforge.io.options import ReadOptions
from metricforge.io.table import Kind, Source
from metricforge.study.columns import Reading, Roles, find_columns
from metricforge.study.meaning import Meaning
from metricforge.study.models import Model, ModelRows
from metricforge.study.outcomes import SHUT_UNTIL, WithOutcomes, WithPrices, second_keys
from metricforge.study.price_tables import read_prices
from metricforge.study.settling import Settler
from metricforge.study.study import Machine

MAX_MODELS = 10_000


@dataclass(frozen=True, eq=False)
class Given:
    """What the caller passed as data. Each part is opened when something first needs it."""

    data: Any
    options: ReadOptions
    machine: Machine
    outcomes: Any = None
    prices: Any = None
    price: str | None = None

    @cached_property
    def sources(self) -> dict[str, Source]:
        return open_sources(self.data, self.options)

    @cached_property
    def second(self) -> Source:
        if self.prices is not None:
            return open_source(self.prices, "the prices", self.options, "price")
        return open_source(self.outcomes, "the outcomes", self.options)

    @cached_property
    def _openings(self) -> dict[str, "Opening"]:
        return {}

    def opening(self, settings: Settings) -> "Opening":
        """Studies that differ only in what they show share what was read and settled."""
        key = settings.model_dump_json(
            exclude={*VIEW_SETTINGS, *STAGE_SETTINGS, "resamples", "seed", "threshold"}
        )
        return self._openings.setdefault(key, Opening(self, settings))


class Opening:
    """The data under one set of settings. It is read once for all cards that its columns serve."""

    def __init__(self, given: Given, settings: Settings) -> None:
        self._given, self._settings = given, settings
        self._backends: dict[str, list[tuple[dict[str, Kind], Backend]]] = {}
        self._meanings: dict[tuple[object, ...], dict[str, Meaning]] = {}
        self._opened: dict[Reading, tuple[list[Model], Classes | None]] = {}

    @cached_property
    def sources(self) -> dict[str, Source]:
        given, settings = self._given, self._settings
        if given.prices is not None:
            return {n: WithPrices(own, settings, self._prices) for n, own in given.sources.items()}
        if given.outcomes is not None:
            return {
                n: WithOutcomes(own, settings, given.second) for n, own in given.sources.items()
            }
        return given.sources

    @cached_property
    def _prices(self) -> Prices:
        source = self._given.second
        return read_prices(source, *second_keys(source, self._settings), self._given.price)

    def source_of(self, rows: ModelRows) -> Source:
        return next(source for source in self.sources.values() if source.label == rows.label)

    def is_column(self, name: str) -> bool:
        try:
            return all(Finder(source).has(name) for source in self.sources.values())
        except MetricForgeError:
            return False

    def models(self, reading: Reading) -> tuple[list[Model], Classes | None]:
        if reading not in self._opened:
            tables = {name: self._rows(name, reading) for name in self.sources}
            classes = None
            if reading.labelled or self._settings.band:
                classes = _classes(self._settings, list(tables.values()))
            models = [m for name, own in tables.items() for m in self._models(name, own, classes)]
            self._opened[reading] = models, classes
        return self._opened[reading]

    def _backend(self, name: str, kinds: dict[str, Kind]) -> Backend:
        known = self._backends.setdefault(name, [])
        for served, backend in known:
            if kinds.items() <= served.items():
                return backend
        source, machine = self.sources[name], self._given.machine
        known.append((kinds, backend_of(source, kinds, machine.client, machine.block_rows)))
        return known[-1][1]

    def _rows(self, name: str, reading: Reading) -> ModelRows:
        source, settings, keys = self.sources[name], self._settings, None
        if isinstance(source, WithOutcomes | WithPrices):
            settings, keys = settings.model_copy(update={"y_true": source.outcomes}), source.keys
        if isinstance(source, WithPrices) and reading.labelled:
            settings = settings.model_copy(update={"y_true": None, "returns": source.outcomes[0]})
        has_gaps = isinstance(source, WithPrices) and not source.prices.is_full

        def opened(columns: Roles) -> ModelRows:
            kinds = columns.kinds.copy()
            if has_gaps:
                kinds[SHUT_UNTIL] = "text"
            backend = self._backend(name, kinds)
            shut_until = SHUT_UNTIL if has_gaps else None
            joined = source if isinstance(source, WithOutcomes | WithPrices) else None
            return ModelRows(source.label, backend, columns, None, shut_until, joined)

        columns = find_columns(source, settings, reading, keys)
        if reading.labelled and settings.band is not None:
            return _with_classes_from_returns(opened, columns, self._settings)
        rows = opened(columns)
        if not (scores := _predictions_that_are_scores(rows)):
            return rows
        rows = opened(replace(columns, proba=columns.proba | {n: {"": n} for n in scores}))
        extents = [rows.survey.extent(Number(name)) for name in scores]
        within = all(0 <= extent.low <= extent.high <= 1 for extent in extents)
        return replace(rows, columns=replace(rows.columns, probabilities=within))

    def _models(self, name: str, whole: ModelRows, classes: Classes | None) -> list[Model]:
        columns, models, source = whole.columns, [], self.sources[name]
        column = columns.model
        labels = [""] if column is None else whole.backend.models(column)
        if not 0 < len(labels) <= MAX_MODELS:
            raise MetricForgeError(
                f"The model column {column!r} needs from 1 to {MAX_MODELS:,} names, which is the "
                "limit."
            )
        priced = source if isinstance(source, WithPrices) else None
        for label in labels:
            rows = whole if column is None else replace(whole, only=(column, label))
            key = (name, label, columns.labelled, *columns.y_true)
            if key not in self._meanings:
                settler = Settler(rows.survey, columns, self._settings, classes, priced)
                self._meanings[key] = settler.meanings()
            for prediction, meaning in self._meanings[key].items():
                parts = [name, label, prediction if len(columns.y_pred) > 1 else ""]
                title = ("/".join(filter(None, parts)) or prediction or "model").removesuffix(GIVEN)
                models.append(Model(title, rows, prediction, replace(meaning, columns=columns)))
        return models


def _with_classes_from_returns(
    opened: Callable[[Roles], ModelRows], columns: Roles, settings: Settings
) -> ModelRows:
    """A classifier whose outcomes are returns, which the band turns into classes."""
    returns = [columns.returns] if columns.returns else columns.y_true
    if len(settings.band or ()) > 1 or len(returns) > 1:
        raise MetricForgeError("For a classifier, band= is one width, for one column of returns.")
    is_label = bool(settings.returns and settings.y_true)
    rows = opened(replace(columns, y_true=[], returns=returns[0]))
    if is_label or rows.survey.extent(Number(returns[0])).is_whole:
        raise MetricForgeError(
            "band= turns returns into classes, and y_true holds classes already. Leave out band, "
            "or name the returns as y_true."
        )
    return rows


def _predictions_that_are_scores(rows: ModelRows) -> list[str]:
    """Against labels of 0 and 1, a fractional prediction is the score of class 1."""
    columns, backend = rows.columns, rows.backend
    if not (columns.labelled and columns.y_true) or any(columns.proba.values()):
        return []
    if not {label_key(label) for label in backend.labels(columns.y_true[0])} <= {"0", "1", ""}:
        return []
    numbers = {name: {as_number(v) or 0 for v in backend.labels(name)} for name in columns.y_pred}
    return [name for name, own in numbers.items() if len(own) > 10 or any(n % 1 for n in own)]


def _classes(settings: Settings, tables: list[ModelRows]) -> Classes:
    if settings.classes is not None:
        return declared_classes(dict(settings.classes))
    if settings.band is not None:
        return BANDED
    true, predicted = (
        [
            label
            for o in tables
            for name in getattr(o.columns, role)
            if o.columns.kinds[name] == "label"
            for label in o.backend.labels(name)
        ]
        for role in ("y_true", "y_pred")
    )
    scored = [name for o in tables for scores in o.columns.proba.values() for name in scores]
    return found_classes(list(dict.fromkeys(true)), list(dict.fromkeys(predicted)), scored)
