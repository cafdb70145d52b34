"""A card, its settings and the models' data: everything needed to scan, once or again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from metricforge.cards.loading import LoadedCard, load_card
from metricforge.cards.settings import Settings
from metricforge.data import calendar
from metricforge.engine.batch import Batch
from metricforge.engine.feeds import Feed
from metricforge.engine.job import BLOCK_ROWS, OVERALL, Job, Number, Track, View
from metricforge.engine.summary import Summary
from metricforge.engine.views import Layout, layout_of
from metricforge.errors import MetricForgeError, listing, suggest
from metricforge.plan.building import build_plan
from metricforge.plan.plan import Plan
from metricforge.plugin.registry import Registry
from metricforge.study.classes import Classes
from metricforge.study.columns import Columns
from metricforge.study.tracks import NAIVE, Binder, is_class_role


@dataclass(frozen=True, eq=False)
class Origin:
    """The rows of one or more models: a feed, or one model's share of a long table."""

    label: str
    feed: Feed
    columns: Columns
    only: tuple[str, str] | None = None
    spacing: float = 1.0  # how many of the dates that horizons count make one of its own


@dataclass(frozen=True)
class Model:
    name: str
    origin: Origin
    prediction: str
    naive: str | None = None


@dataclass(frozen=True, eq=False)
class Scanned:
    """One track's summary."""

    job: Job
    summary: Summary
    number: int
    given_periods: float | None

    @property
    def track(self) -> Track:
        return self.job.tracks[self.number]

    @cached_property
    def periods_per_year(self) -> float:
        """NaN where it is unknown, or nothing needs it."""
        if self.given_periods is None and "periods_per_year" in self.job.plan.inputs:
            return calendar.periods_per_year(self.summary.dates) or np.nan
        return self.given_periods or np.nan

    def layout(self, view: View = OVERALL) -> Layout:
        return layout_of(self.job, self.summary, self.number, view)

    def overall(self) -> Batch:
        return Batch(self.layout(), slice(None), self.periods_per_year)


@dataclass(frozen=True)
class Machine:
    threads: int
    block_rows: int = BLOCK_ROWS
    client: Any = None


@dataclass(eq=False)
class Study:
    registry: Registry
    card: LoadedCard
    settings: Settings
    machine: Machine
    is_column: Callable[[str], bool]
    models: list[Model] = field(default_factory=list)
    classes: Classes | None = None

    @property
    def horizons(self) -> list[int]:
        return self.settings.horizon or [1]

    def model(self, name: str | None) -> Model:
        """A model by name; the name may be left out if there is only one."""
        real = [model for model in self.models if not model.naive]
        if name is None and len(real) == 1:
            return real[0]
        by_name = {model.name: model for model in self.models}
        if name is None:
            raise MetricForgeError(f"There are several models. Choose one of {listing(by_name)}.")
        if name in by_name:
            return by_name[name]
        if name in NAIVE:
            return replace(real[0], name=name, naive=name)
        raise MetricForgeError(
            f"There is no model {name!r}.{suggest(name, [*by_name, *NAIVE])} "
            f"Choose from {listing(by_name)}, or the naive {listing(NAIVE)}."
        )

    def plan(self, card: Any = None, resampled: bool = False, any_shape: bool = False) -> Plan:
        """The study's own card or another, with the data's classes."""
        loaded = self.card if card is None else load_card(card, self.registry)
        names = self.classes.names if self.classes else None
        plan = build_plan(loaded, self.registry, names, self.is_column, any_shape)
        if not resampled:
            return plan
        of_classes = any(map(is_class_role, plan.inputs)) and "y_true" not in plan.inputs
        gauge = "mean(class_pred == class_true)" if of_classes else "mean(sign(y_pred) * y_true)"
        if of_classes and "class_pred" not in plan.inputs:
            gauge = "mean(class_true)"
        return build_plan(loaded, self.registry, names, self.is_column, any_shape, gauge)

    def track(self, plan: Plan, model: Model, outcome: int = 0) -> Track:
        binder = Binder(model.origin.columns, self.classes, self.settings.band, plan.inputs)
        horizon = self.horizons[min(outcome, len(self.horizons) - 1)]
        horizon = max(1, round(horizon / model.origin.spacing))
        return binder.track(model.name, model.prediction, model.naive, outcome, horizon)

    def job(
        self, plan: Plan, origin: Origin, tracks: Sequence[Track], views: Sequence[View]
    ) -> Job:
        columns = origin.columns
        mend = "A weight is 0 or more."
        return Job(
            plan,
            tuple(tracks),
            columns.date,
            columns.symbol,
            Number(columns.weight, 0, np.inf, "a negative weight", mend)
            if columns.weight
            else None,
            (OVERALL, *views),
            plan.gauge is not None,
            origin.only,
            self.machine.threads,
            self.machine.block_rows,
        )

    def run(self, job: Job, feed: Feed) -> list[Scanned]:
        summary, periods = feed.summarise(job), self.settings.periods_per_year
        return [Scanned(job, summary, number, periods) for number in range(len(job.tracks))]

    def scan(
        self, plan: Plan, models: Sequence[Model] | None = None, views: Sequence[View] = ()
    ) -> list[Scanned]:
        """One scan for each origin, however many models it has. The results follow `models`."""
        models = self.models if models is None else models
        found: dict[Model, Scanned] = {}
        for origin, sharing in by_origin(models).items():
            job = self.job(plan, origin, [self.track(plan, model) for model in sharing], views)
            found |= zip(sharing, self.run(job, origin.feed), strict=True)
        return [found[model] for model in models]


def by_origin(models: Sequence[Model]) -> dict[Origin, list[Model]]:
    grouped: dict[Origin, list[Model]] = {}
    for model in models:
        grouped.setdefault(model.origin, []).append(model)
    return grouped
