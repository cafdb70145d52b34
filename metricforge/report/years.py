"""The heat map of a card by year: a table on the page, and a figure in a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array
from metricforge.drawing import Exhibit, heat_map, literal
from metricforge.errors import some_of
from metricforge.plan.plan import MetricInfo
from metricforge.report.evidence import Evidence
from metricforge.results.tables import ROUNDING_NOISE, number, title_of

SECTION = "Years"
MOST_YEARS = 40
SHORT = 0.25  # of a full year's rows
WORSE_TO_BETTER = [[0, "#f3c49a"], [0.5, "#f6f7f9"], [1, "#a3c4e8"]]


@dataclass(frozen=True)
class YearMap:
    """`texts` and `shades` are metrics by years. A shade runs from -1, the worst, to 1."""

    model: str
    caption: str
    years: list[str]
    counts: list[int]
    metrics: list[MetricInfo]
    texts: list[list[str]]
    shades: Array

    def exhibit(self) -> Exhibit:
        spec = heat_map(
            self.years,
            [title_of(metric) for metric in self.metrics],
            self.shades,
            self.texts,
            hoverinfo="text",
            hovertext=[[literal(metric.summary)] * len(self.years) for metric in self.metrics],
            colorscale=WORSE_TO_BETTER,
            zmin=-1,
            zmax=1,
        )
        spec["layout"]["height"] = 44 + 26 * len(self.metrics)
        return Exhibit("years", "Each metric by year", self.caption, spec, self.model)


def year_maps(evidence: Evidence) -> Iterator[YearMap]:
    grid = evidence.views.get("year")
    if grid is None:
        return
    for model, scores in grid.by_model.items():
        years, counts = scores.groups[-MOST_YEARS:], scores.n[-MOST_YEARS:]
        values = zip(grid.metrics, scores.values[:, -MOST_YEARS:], strict=True)
        rows = [(metric, row) for metric, row in values if not np.isnan(row).all()]
        if not rows:
            continue
        is_full = counts >= SHORT * np.quantile(counts, 0.75)
        caption = "Blue is better than the metric's median year, and orange is worse. "
        caption += "Counts, and metrics with no better direction, are not shaded."
        if short := [year for year, full in zip(years, is_full, strict=True) if not full]:
            caption += f" Nor is a year with few rows: {some_of(short)}."
        if len(years) < len(scores.groups):
            caption += f" These are the last {len(years)} of {len(scores.groups):,} years."
        yield YearMap(
            model,
            caption,
            years,
            counts.tolist(),
            [metric for metric, _ in rows],
            [[number(value, metric) for value in row] for metric, row in rows],
            np.array([_shades(metric, np.where(is_full, row, np.nan)) for metric, row in rows]),
        )


def _shades(metric: MetricInfo, values: Array) -> Array:
    """How far each value is on the better side of the median."""
    shades, known = np.zeros(len(values)), np.isfinite(values)
    # A count mostly tells how long the year was.
    if metric.better is not None and metric.unit != "rows" and known.any():
        losses = metric.loss(values[known])
        gaps = np.median(losses) - losses
        if (widest := np.abs(gaps).max()) > ROUNDING_NOISE * max(1, np.abs(losses).max()):
            shades[known] = gaps / widest
    return shades
