"""The numbers behind a report: the result's own, and those that the data gives on a second look."""

from dataclasses import dataclass, field

from metricforge.plan.plan import MetricInfo
from metricforge.results.record import Record, ViewValues


@dataclass(frozen=True)
class Grid:
    """One view of some metrics, for each model."""

    metrics: list[MetricInfo]
    by_model: dict[str, ViewValues]

    def row(self, name: str) -> int | None:
        return next((row for row, metric in enumerate(self.metrics) if metric.name == name), None)


@dataclass
class Evidence:
    """`models` are those in focus. What does not apply stays empty, and `omissions` say why."""

    record: Record
    models: list[str]
    headlines: list[MetricInfo]
    overall: Grid
    level: float | None
    views: dict[str, Grid]
    omissions: list[str]
    intervals: Grid | None = None
    leaders: dict[str, str] = field(default_factory=dict)  # by metric, where luck cannot explain it
    position_rule: str = ""  # what it does, in its author's words
    findings: list[str] = field(default_factory=list)
