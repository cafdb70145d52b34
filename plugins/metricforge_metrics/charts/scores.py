"""What a classifier's scores would give: its curves, and its tables of thresholds."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

import metricforge as mf
from metricforge import drawing
from metricforge_metrics.analyses import curves as analyses
from metricforge_metrics.charts.classes import MOST_CURVES, classifiers, needs
from metricforge_metrics.charts.history import has_returns, history_of, horizon_said
from metricforge_metrics.charts.thinning import DIGITS, outline

if TYPE_CHECKING:
    from pandas import DataFrame

Tables = dict[str, "DataFrame"]  # each class's thresholds

SHARE = {"range": [0, 1.02], "hoverformat": ".3f"}
STRETCHES = 80  # few, since each point carries its threshold, calls and edge
# They are closer where calls are few, which is where a threshold is usually set.
COVERAGES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.75, 1])
FORMATS = {"threshold": ".4~g", "precision": ".3f", "recall": ".3f", "calls": ","}


@mf.chart(section="Classes", needs=needs)
def curves(result: mf.Result) -> Iterator[drawing.Exhibit | str]:
    """Each class's precision-recall, ROC and reliability curves, and its table of thresholds."""
    if result.classes is None:
        return
    unit = history_of(result).one_return if has_returns(result) else mf.MetricInfo("edge")
    own, horizon = classifiers(result), horizon_said(result)
    for model in own.models:
        tables, remarks = _thresholds_by_class(own, model, result.classes.names)
        yield from remarks
        if not tables:
            continue
        tables = {name: _with_edge_shown(table, unit) for name, table in tables.items()}
        yield from _curves(tables, model, horizon)
        yield from _reliability(own, model, list(tables), horizon)
        trading = {name: table for name, table in tables.items() if _takes_side(result, name)}
        yield from (_listed(*each, model, horizon) for each in (trading or tables).items())


def _takes_side(result: mf.Result, name: str) -> bool:
    classes = analyses.classes_of(result)
    return classes.has_sides() and bool(classes.sides()[classes.place(name)])


def _thresholds_by_class(
    result: mf.Result, model: str, classes: tuple[str, ...]
) -> tuple[Tables, list[str]]:
    """Of the classes that have a curve, with remarks on the others."""
    tables: Tables = {}
    lacking, remarks = [], []
    for name in classes:
        if len(tables) == MOST_CURVES:
            remarks.append(f"Curves show the first {MOST_CURVES} of {len(classes)} classes.")
            break
        with suppress(mf.MetricForgeError):  # the class has no scores
            table = analyses.thresholds(result, name, model)
            if 0 < table["precision"].iloc[-1] < 1:  # the lowest threshold calls every row
                tables[name] = table
        if name not in tables:
            lacking.append(repr(name))
    if lacking:
        more = f" and {len(lacking) - 12} more" if lacking[12:] else ""
        remarks.append(
            f"There are no PR or ROC curves for {', '.join(lacking[:12])}{more}: a curve needs the "
            "class's scores (proba=), and rows both of the class and of others."
        )
    return tables, remarks


def _with_edge_shown(table: DataFrame, unit: mf.MetricInfo) -> DataFrame:
    """With the edge in its reader's unit, if the class has one."""
    shown = table.drop(columns="edge", errors="ignore")
    if "edge" in table and table["edge"].any():
        title = f"edge ({unit.shown_in})" if unit.shown_in else "edge"
        shown[title] = table["edge"] * drawing.scale_of(unit)
    return shown


def _told(table: DataFrame) -> list[str]:
    return [*FORMATS, *(column for column in table.columns if column.startswith("edge"))]


def _curves(tables: Tables, model: str, horizon: str) -> Iterator[drawing.Exhibit]:
    precisions: list[drawing.Spec] = []
    rates: list[drawing.Spec] = []
    for place, (name, table) in enumerate(tables.items()):
        group = {"legendgroup": str(place)}
        steps: drawing.Spec = _curve(name, place, table, "recall", "precision") | group
        steps["line"]["shape"] = "vh"  # as pr_auc sums it
        share = float(table["precision"].iloc[-1])
        precisions += [steps, _chance([share] * 2, drawing.colour(place)) | group]
        rates.append(_curve(name, place, table, "false_positive_rate", "recall"))
    caption = f"Each dotted line is what guessing earns: the class's share of the rows.{horizon}"
    spec = _square(precisions, "recall", "precision")
    yield drawing.Exhibit("precision_recall", "Precision and recall", caption, spec, model)
    caption = f"The dotted diagonal is what guessing earns.{horizon}"
    spec = _square([*rates, _chance([0, 1], drawing.MUTED)], "false positive rate", "recall")
    yield drawing.Exhibit("roc", "ROC", caption, spec, model)


def _curve(name: str, place: int, table: DataFrame, across: str, up: str) -> drawing.Spec:
    """It starts on the axis, at a point that tells of the highest threshold."""
    kept = outline(table[up].to_numpy(), table[across].to_numpy(), STRETCHES)
    points = table.iloc[np.append(0, kept)]
    x, y = (points[column].to_numpy(copy=True) for column in (across, up))
    x[0], y[0] = 0, y[0] if up == "precision" else 0
    others = [column for column in _told(table) if column not in (across, up)]
    fields = {across: "x", up: "y"} | {c: f"customdata[{at}]" for at, c in enumerate(others)}
    lines = [f"{c}: %{{{fields[c]}:{FORMATS.get(c, '.3~g')}}}" for c in _told(table)]
    columns = [
        points[c].tolist() if c == "calls" else drawing.rounded(points[c].to_numpy(), DIGITS)
        for c in others
    ]
    return drawing.trace(
        name,
        place,
        drawing.rounded(x, DIGITS),
        y,
        DIGITS,
        customdata=[list(point) for point in zip(*columns, strict=True)],
        hovertemplate="<br>".join(lines),
    )


def _reliability(
    result: mf.Result, model: str, names: list[str], horizon: str
) -> Iterator[drawing.Exhibit]:
    lines = []
    for place, name in enumerate(names if result.has_labels else ()):
        with suppress(mf.MetricForgeError):  # its scores are not probabilities
            bins = analyses.calibration(result, name, model, strategy="quantile")
            x, y = drawing.rounded(bins["predicted"].to_numpy()), bins["observed"].to_numpy()
            hover = "predicted: %{x}<br>observed: %{y}<br>rows: %{customdata:,}"
            style = {"customdata": bins["n"].tolist(), "hovertemplate": hover}
            lines.append(drawing.trace(name, place, x, y, 6, mode="lines+markers", **style))
    if lines:
        diagonal = _chance([0, 1], drawing.MUTED)
        spec = _square([*lines, diagonal], "predicted probability", "observed share")
        drawn = [value for line in lines for value in line["x"] + line["y"]]
        for axis in ("xaxis", "yaxis"):
            spec["layout"][axis]["range"] = [max(min(drawn) - 0.05, -0.02), max(drawn) + 0.05]
        caption = (
            "How often the class came true, for each tenth of its probabilities. "
            f"On the dotted diagonal, they can be taken at their word.{horizon}"
        )
        yield drawing.Exhibit("reliability", "Reliability", caption, spec, model)


def _listed(name: str, table: DataFrame, model: str, horizon: str) -> drawing.Exhibit:
    places = np.minimum(table["coverage"].searchsorted(COVERAGES), len(table) - 1)
    rows = table.iloc[np.unique(places)][_told(table)]
    labels = [drawing.number(threshold) for threshold in rows["threshold"]]
    rows = rows.drop(columns="threshold").set_axis(labels).rename_axis(columns="threshold")
    caption = "What calling the class at each score or above would give."
    caption += (
        " The edge is per call, before costs." * rows.columns[-1].startswith("edge") + horizon
    )
    return drawing.Exhibit(f"thresholds_{name}", f"Thresholds for {name}", caption, rows, model)


def _chance(ends: list[float], shade: str) -> drawing.Spec:
    line = {"color": shade, "width": 1, "dash": "dot"}
    return drawing.trace(
        "chance", 0, [0, 1], np.array(ends), line=line, showlegend=False, hoverinfo="skip"
    )


def _square(traces: list[drawing.Spec], across: str, up: str) -> drawing.Spec:
    x, y = (SHARE | {"title": {"text": title}} for title in (across, up))
    return drawing.plot(traces, x, y, height=360, hovermode="closest")
