"""Settling what the data means, from the settings and a survey of the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from metricforge.arrays import Array, renumber, whole_if_possible
from metricforge.cards.settings import MAX_HORIZON, OutcomeKind, Settings
from metricforge.data.calendar import Calendar, Duration, calendar_of, typical
from metricforge.data.classes import Classes
from metricforge.data.join import Keys
from metricforge.data.keys import Labels
from metricforge.data.readings import Number
from metricforge.errors import MetricForgeError, counted
from metricforge.study import kinds
from metricforge.study.columns import Roles
from metricforge.study.meaning import Meaning, Outcome
from metricforge.study.outcomes import WithPrices
from metricforge.study.overlap import PERSISTENT, OutcomeSeries
from metricforge.study.survey import GLANCE, LOOK, OutcomeSample, Survey, Values
from metricforge.threads import lazy

ENOUGH_PAIRS = 100


@dataclass(frozen=True, eq=False)
class Settler:
    """Settles the meaning of one table's rows, for each of its columns of predictions."""

    survey: Survey
    columns: Roles
    settings: Settings
    classes: Classes | None = None
    priced: WithPrices | None = None

    def meanings(self) -> dict[str, Meaning]:
        """By column of predictions, where "" is a classifier whose scores decide."""
        horizons: Sequence[int | str | None] = self.settings.horizon or [None]
        count = len(self._outcome_values)
        if len(horizons) not in (1, count):
            raise MetricForgeError(
                f"There are {len(horizons)} horizons and {count} outcome columns. "
                "Give one horizon, or one for each column."
            )
        outcomes = tuple(
            self._outcome(values, horizons[place % len(horizons)])
            for place, values in enumerate(self._outcome_values)
        )
        year = self.settings.periods_per_year or self._calendar.periods_per_year
        shared = Meaning(self.columns, outcomes, self._calendar, year, weekends=self._weekends())
        shared = replace(shared, dates=len(self.survey.keys) if self.columns.date else 0)
        meanings = dict.fromkeys(self.columns.y_pred or [""], shared)
        if any((outcome.overlap or 1) > 1 for outcome in outcomes):
            for name, scored in self._gappy_predictions().items():
                meanings[name] = self._on_own_dates(shared, scored)
        return meanings

    def _values(self, column: str) -> Values:
        return self.columns.values(column, self.classes)

    @lazy
    def _outcome_values(self) -> list[Values]:
        names = self.columns.y_true or [str(self.columns.returns)]
        return [*map(self._values, names)]

    @lazy
    def _has_weekends(self) -> bool:
        return bool(self.survey.weekend_bits.any())

    @lazy
    def _is_live(self) -> Array:
        """Whether each date has an outcome. It is looked up only where blank dates are usual."""
        first = self._outcome_values[:1]
        if self._has_weekends or not self.survey.dates_with(first, GLANCE[0])[0, :-1].all():
            found = self.survey.dates_with(first)[0]
            if np.count_nonzero(found) > 1:
                return np.append(found, np.ones(len(self.survey.keys) - len(found), bool))
        return np.ones(len(self.survey.keys), bool)

    @lazy
    def _calendar(self) -> Calendar:
        dates = self.survey.dates
        return calendar_of(dates if self._is_live.all() else dates[self._is_live])

    def _weekends(self) -> dict[str, int] | None:
        if not (self.columns.symbol and self._has_weekends and (self._calendar.spacing or 2) <= 1):
            return None
        if self.priced is not None:
            return self.priced.prices.weekends()
        return self.survey.weekends(self._outcome_values[0])

    def _outcome(self, values: Values, horizon: int | str | None) -> Outcome:
        if self.priced is not None:
            return self._from_prices(self.priced, self.columns.returns or values.column)
        # A classifier's returns show their overlap far more clearly than its labels do.
        measured = Number(self.columns.returns) if self.columns.returns else values
        evidence = _Evidence(self.survey, measured, self._is_live)
        kind, has_direction = self._kind(evidence)
        outcome = Outcome(measured.column, kind, 1, 1, "given", has_direction)
        to_returns = self.settings.outcome == "price"
        is_fraction = to_returns or (
            kind == "return" and kinds.are_fractions(evidence.sample.values)
        )
        outcome = replace(outcome, to_returns=to_returns, is_fraction=is_fraction)
        overlap: float | None
        if horizon is not None:
            overlap = self._given(horizon, evidence)
            seen = evidence.glance.is_persistent and evidence.glance.dip()
            outcome = replace(outcome, longer=seen if seen and seen > 1.5 * overlap else None)
            if overlap != horizon:
                outcome = replace(
                    outcome, source=f"given as {horizon}" + " days" * isinstance(horizon, int)
                )
        elif outcome.to_returns:  # a price does not show how far ahead it lies
            overlap, outcome = 1, replace(outcome, source="assumed")
        else:
            overlap, outcome = evidence.overlap(kind), replace(outcome, source="measured")
        return replace(outcome, overlap=overlap, known_after=math.ceil(overlap or 1))

    def _kind(self, evidence: "_Evidence") -> tuple[OutcomeKind, bool]:
        """What the outcomes are, and whether they are classes that have a direction."""
        given = self.settings.outcome
        if self.columns.labelled:
            return "return" if self.columns.returns else "class", False
        if given == "price" and not self.columns.date and not kinds.are_in_order(evidence.look):
            raise MetricForgeError(
                f"The prices in {evidence.values.column!r} jump from row to row, so the rows seem "
                "to be out of order, or of several symbols. Pass them with their dates and symbols."
            )
        if given not in (None, "class"):
            return given or "return", False
        if given is None and kinds.are_plainly_returns(evidence.sample.values):
            return "return", False
        extent = self.survey.extent(evidence.values)
        kind = kinds.kind_of(extent)
        if kind == "score" and given is None and kinds.wander_like_prices(evidence.look):
            return "price", False
        return given or kind, kind == "class" and extent.low < 0

    def _given(self, horizon: int | str, evidence: "_Evidence") -> float:
        """On weekly or sparser dates, people often count a horizon in days."""
        calendar = self._calendar
        readings = [calendar.dates_in(horizon, "horizon")]
        if readings[0] > MAX_HORIZON:
            raise MetricForgeError(
                f"horizon={horizon!r} is over the limit of {MAX_HORIZON:,} dates."
            )
        if calendar.spacing and calendar.is_weekly_or_sparser:
            if isinstance(horizon, int):
                readings.append(horizon / calendar.spacing)
            if isinstance(horizon, int) or Duration.parse(horizon).unit == "d":
                readings.append(readings[-1] * 5 / 7)  # the days of a market that never shuts
        is_level = self.settings.outcome == "price"
        best = readings[0] if is_level or not readings[1:] else evidence.look.best_fit(readings)
        return whole_if_possible(best)

    def _from_prices(self, priced: WithPrices, column: str) -> Outcome:
        prices, survey, steps = priced.prices, self.survey, priced.steps[column]
        symbols = self.columns.symbol and np.array(
            survey.backend.labels(self.columns.symbol), object
        )
        own = Keys(
            priced.left.label,
            Labels(np.arange(0), survey.keys),
            survey.zone,
            Labels(np.arange(0), symbols) if isinstance(symbols, np.ndarray) else None,
        )
        dates, codes = priced.places(own)
        places = prices.open_dates(codes).searchsorted(dates[dates >= 0])
        places = renumber(places, len(prices.dates) + 1)[0]
        source = f"{counted(steps, 'date')} of the prices"
        if len(places) < 2:
            return Outcome(column, "return", steps, steps, source, is_fraction=True)
        # Holidays and short months bring some dates closer together than is usual.
        complete = places.searchsorted(places + steps + (self.settings.delay or 0))
        known_after = int((complete - np.arange(len(places))).max())
        overlap = whole_if_possible(steps / typical(np.diff(places)))
        return Outcome(column, "return", overlap, known_after, source, is_fraction=True)

    def _gappy_predictions(self) -> dict[str, Array]:
        """For each model that skips some of the first live dates, whether it predicts on each."""
        predictions = {name: self.columns.prediction(name) for name in self.columns.y_pred or [""]}
        for dates in (GLANCE[0], None):
            if not predictions:
                return {}
            flags = self.survey.dates_with([*map(self._values, predictions.values())], dates)
            live = self._is_live[: flags.shape[1]]
            gappy = {
                n: f[live] for n, f in zip(predictions, flags, strict=True) if not f[live].all()
            }
            predictions = {name: predictions[name] for name in gappy}
        return gappy

    def _on_own_dates(self, meaning: Meaning, scored: Array) -> Meaning:
        """Predictions on every fifth date are weekly ones, and not four abstentions a week."""
        gaps = np.diff(np.flatnonzero(scored))
        if len(gaps) < 2:
            return meaning
        short, long = np.quantile(gaps, [0.1, 0.9], method="nearest")
        if short < 2 or long > 2 * short:
            return meaning
        outcomes = tuple(
            replace(o, overlap=o.overlap and whole_if_possible(o.overlap / typical(gaps)))
            for o in meaning.outcomes
        )
        calendar = calendar_of(self.survey.dates[self._is_live][: len(scored)][scored])
        year = self.settings.periods_per_year or calendar.periods_per_year
        return replace(
            meaning, outcomes=outcomes, calendar=calendar, periods_per_year=year, is_sparse=True
        )


@dataclass(frozen=True, eq=False)
class _Evidence:
    """A glance at one column of outcomes and, only if that is not enough, a longer look."""

    survey: Survey
    values: Values
    is_live: Array

    @lazy
    def sample(self) -> OutcomeSample:
        return self.survey.sample(self.values, GLANCE)

    @lazy
    def glance(self) -> OutcomeSeries:
        return self._series(self.sample)

    @lazy
    def look(self) -> OutcomeSeries:
        return self._series(self.survey.sample(self.values, LOOK))

    def _series(self, sample: OutcomeSample) -> OutcomeSeries:
        series = OutcomeSeries.by_date(sample, self.survey.weekend_bits, self.is_live)
        return series if self.survey.date else series.by_row()

    def overlap(self, kind: OutcomeKind) -> int | None:
        if self.glance.pairs >= ENOUGH_PAIRS and self.glance.persistence[0] < PERSISTENT / 2:
            return 1
        series = self.look
        if (
            self.survey.date
            and self.survey.symbol
            and series.pairs < len(self.survey.keys[: LOOK[0]]) / 4
        ):
            # Symbols that do not recur still move together, unless their mean was taken out.
            sample, are_centred = self.survey.date_means(self.values)
            if are_centred and kind == "return":
                return None
            series = self._series(sample)
        return series.dip() or series.by_row().dip() if series.is_persistent else 1
