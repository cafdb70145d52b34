"""A card, its settings and the models' data: everything needed to scan, once or again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from metricforge.backends.memory import Backend, MemoryBackend
from metricforge.cards.loading import LoadedCard, load_card
from metricforge.cards.settings import Settings
from metricforge.data.classes import Classes
from metricforge.engine.bindings import Binding
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.job import BLOCK_ROWS, OVERALL, Job, Track, View
from metricforge.errors import MetricForgeError, listing, suggest
from metricforge.plan.building import baseline_rule, build_plan
from metricforge.plan.inputs import STALE
from metricforge.plan.plan import Plan
from metricforge.plugin.registry import Registry
from metricforge.study.models import Model, ModelRows
from metricforge.study.recency import later_dates
from metricforge.study.tracks import Binder, is_class_role, weight_of

TRACKS_A_PASS = 40


@dataclass(frozen=True)
class Machine:
    threads: int
    block_rows: int = BLOCK_ROWS
    client: Any = None


@dataclass(frozen=True)
class Look:
    """A scan of several things at once. `titles` has each one's names in the scan's plan."""

    outcomes: Sequence[TrackSummary]
    titles: Mapping[Any, list[str]]

    @property
    def scan(self) -> TrackSummary:
        """Against the first outcome."""
        return self.outcomes[0]


@dataclass(frozen=True, eq=False)
class Study:
    registry: Registry
    card: LoadedCard
    settings: Settings
    machine: Machine
    is_column: Callable[[str], bool]
    models: list[Model]
    classes: Classes | None
    # The card's own scans, where there are many models, so that screening need not read again.
    scans: dict[Model, TrackSummary] = field(default_factory=dict)
    # Each model's latest closer look, which serves findings and charts.
    looks: dict[Model, "Look"] = field(default_factory=dict)
    # By model, the last date to leave out of its scans.
    skipped_until: Mapping[str, Any] = field(default_factory=dict)

    def window(self, model: Model) -> int | None:
        """The rolling window in a model's own dates."""
        rolling = self.settings.rolling
        return None if rolling is None else model.dates_in(rolling, "rolling")

    @cached_property
    def _by_name(self) -> dict[str, Model]:
        return {model.name: model for model in self.models}

    def model(self, name: str | None) -> Model:
        """A model by name; the name may be left out if there is only one."""
        if name in (by_name := self._by_name):
            return by_name[name]
        real = [model for model in self.models if not model.naive]
        if name is None and len(real) == 1:
            return real[0]
        if name is None:
            raise MetricForgeError(f"There are several models. Choose one of {listing(by_name)}.")
        naive = self.registry.baselines
        if name in naive:
            return replace(real[0], name=name, naive=name)
        raise MetricForgeError(
            f"There is no model {name!r}.{suggest(name, [*by_name, *naive])} "
            f"Choose from {listing(by_name)}, or the naive {listing(naive)}."
        )

    def plan(self, card: Any = None, resampled: bool = False, any_shape: bool = False) -> Plan:
        """The study's own card or another, with the data's classes and the same options."""
        loaded = self.card if card is None else load_card(card, self.registry).under(self.card)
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
        binder = Binder(model.meaning, outcome, self.classes, self.settings, plan)
        rule = baseline_rule(self.registry, model.naive) if model.naive else None
        track = binder.track(model.name, model.prediction, rule)
        later = later_dates(model.rows) if STALE in plan.inputs else 0
        is_free = self.settings.periods_per_year is None
        return replace(track, own_calendars=is_free, later_dates=later)

    def job(self, plan: Plan, model: Model, tracks: Sequence[Track], views: Sequence[View]) -> Job:
        """For tracks that share this model's rows."""
        rows, columns = model.rows, model.rows.columns
        return Job(
            plan,
            tuple(tracks),
            columns.date,
            columns.symbol,
            weight_of(columns) if columns.weight else None,
            (OVERALL, *views),
            rows.only,
            self.machine.threads,
            self.machine.block_rows,
            key_advice=columns.key_advice,
            has_exits=plan.sees_exits and bool(columns.date and columns.symbol),
            weekends=model.meaning.weekends,
            shut_until=rows.shut_until,
        )

    def run(self, job: Job, backend: Backend) -> list[TrackSummary]:
        """One scan for each universe; there are several only if `where` reads the prediction.

        Partitions are read for some models at a time, so that their width stays bounded.
        """
        universes: dict[tuple[Binding, ...], list[Track]] = {}
        for track in job.tracks:
            universes.setdefault(track.universe, []).append(track)
        found: dict[Track, TrackSummary] = {}
        step = len(job.tracks) if isinstance(backend, MemoryBackend) else TRACKS_A_PASS
        for tracks in (
            u[at : at + step] for u in universes.values() for at in range(0, len(u), step)
        ):
            own = replace(job, tracks=tuple(tracks))
            summary = backend.summarise(own)
            found |= {track: TrackSummary(own, summary, n) for n, track in enumerate(tracks)}
        return [self.trimmed(found[track]) for track in job.tracks]

    def trimmed(self, scanned: TrackSummary) -> TrackSummary:
        last = self.skipped_until.get(scanned.track.name)
        return scanned if last is None else scanned.after(last)

    def scan(self, plan: Plan, models: Sequence[Model] | None = None) -> list[TrackSummary]:
        """One scan for all models that share rows. The results follow `models`."""
        models = self.models if models is None else models
        found: dict[Model, TrackSummary] = {}
        for rows, sharing in by_rows(models).items():
            job = self.job(plan, sharing[0], [self.track(plan, model) for model in sharing], ())
            found |= zip(sharing, self.run(job, rows.backend), strict=True)
        return [found[model] for model in models]


def by_rows(models: Sequence[Model]) -> dict[ModelRows, list[Model]]:
    grouped: dict[ModelRows, list[Model]] = {}
    for model in models:
        grouped.setdefault(model.rows, []).append(model)
    return grouped
