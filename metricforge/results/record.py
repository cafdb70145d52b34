"""The numbers of an evaluation, and what is needed to read them. It all fits in JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.plan.plan import MetricInfo


@dataclass(frozen=True)
class ViewValues:
    """One model in one view. The arrays are metrics by groups; `n` counts each group's scored rows.

    A note is a place in `texts`, where 0 is none.
    """

    groups: list[str]
    values: Array
    n: Array
    notes: Array
    texts: list[str]
    low: Array | None = None
    high: Array | None = None

    @classmethod
    def of_one(cls, value: float, low: float, high: float, note: str) -> "ViewValues":
        """One metric, overall."""
        values, *ends = np.array([value, low, high]).reshape(3, 1, 1)
        return cls(["all"], values, np.zeros(1, int), np.ones((1, 1), int), ["", note], *ends)

    def row(self, place: int) -> "ViewValues":
        """Only one metric."""
        names = [n for n in ("values", "notes", "low", "high") if getattr(self, n) is not None]
        return replace(self, **{name: getattr(self, name)[place : place + 1] for name in names})

    def columns(self, metrics: list[MetricInfo]) -> dict[str, Array]:
        """The long form, a group's metrics together."""
        count, names = len(metrics), np.array([metric.name for metric in metrics], dtype=object)
        columns = {
            "group": np.repeat(np.array(self.groups, dtype=object), count),
            "metric": np.tile(names, len(self.groups)),
            "value": self.values.T.ravel(),
            "n": np.repeat(self.n, count),
            "note": np.array(self.texts, dtype=object)[self.notes.T.ravel()],
        }
        if self.low is not None and self.high is not None:
            columns |= {"low": self.low.T.ravel(), "high": self.high.T.ravel()}
        return columns


@dataclass(frozen=True)
class Counts:
    """What became of one model's rows. `dropped` had no outcome, or a weight of 0."""

    rows: int
    dropped: int
    abstained: int
    scored: int
    dates: int
    periods_per_year: float | None = None


@dataclass(frozen=True)
class RecordedMeaning:
    """What one model's data was taken to mean. The rest of it is in `text`."""

    outcome: str
    horizon: float | None
    text: str


@dataclass(frozen=True)
class Record:
    metrics: list[MetricInfo]
    views: dict[str, dict[str, ViewValues]]  # by view, then by model
    counts: dict[str, Counts]
    meanings: dict[str, RecordedMeaning]
    card: dict[str, Any]
    options: dict[str, Any]
    plugins: dict[str, str | None]
    notes: list[str] = field(default_factory=list)
    gates: list[dict[str, Any]] = field(default_factory=list)
    comparison: list[dict[str, Any]] = field(default_factory=list)
    findings: list[str] | None = None  # until they are asked for

    @property
    def models(self) -> list[str]:
        return list(self.counts)

    @property
    def passed(self) -> bool:
        return all(gate["passed"] or gate["severity"] == "warn" for gate in self.gates)

    @property
    def train_and_test(self) -> tuple[str, str] | None:
        """The models' names, if they are such a pair."""
        named = {model.casefold(): model for model in self.models}
        return (named["train"], named["test"]) if named.keys() == {"train", "test"} else None

    @property
    def column_names(self) -> list[str]:
        ends = ["low", "high"] if "ci" in self.options else []
        return ["model", "view", "group", "metric", "value", "n", "note", *ends]

    def only(self, models: Sequence[str]) -> "Record":
        return replace(
            self,
            views={view: {m: own[m] for m in models} for view, own in self.views.items()},
            counts={model: self.counts[model] for model in models},
            meanings={model: self.meanings[model] for model in models},
            gates=[gate for gate in self.gates if gate["model"] in models],
            comparison=[gap for gap in self.comparison if gap["model"] in models],
            findings=self.findings if [*models] == self.models else None,
        )

    def unscaled(self) -> "Record":
        """With returns shown as they are stored."""
        return replace(self, metrics=[replace(metric, shown_in="") for metric in self.metrics])

    def pieces(self) -> Iterator[tuple[str, str, ViewValues]]:
        for model in self.models:
            for view, by_model in self.views.items():
                yield model, view, by_model[model]

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """The records of the long form, as tuples in the order of `column_names`."""
        for model, view, scores in self.pieces():
            columns = [column.tolist() for column in scores.columns(self.metrics).values()]
            for row in zip(*columns, strict=True):
                yield model, view, *row
