"""The report's look, for any plugin's charts. It builds Plotly's JSON, which needs no Plotly."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.data.periods import date_names as date_names
from metricforge.errors import counted as counted
from metricforge.plan.plan import MetricInfo
from metricforge.results.tables import number as number
from metricforge.results.tables import scale_of as scale_of
from metricforge.results.tables import title_of as title_of

Spec = dict[str, Any]

# Told apart with any common colour blindness.
COLOURS = ("#2563a8", "#d9822b", "#2a9078", "#a8569b", "#6b7280", "#56b4e9")
INK, MUTED, RULE, PAPER = "#1f2933", "#616e7c", "#e8ebef", "#ffffff"
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
HEIGHT = 300
SHORT_NAME, LONG_NAME = 20, 32  # two of the first, or one of the second, fit across a phone
WORD = re.compile(r"[^_\s/,-]+")


@dataclass(frozen=True)
class Exhibit:
    """One of several figures or tables that a chart yields.

    `model` is set where each model has an exhibit of its own. Below `least_width`, it scrolls.
    """

    name: str
    title: str
    caption: str
    content: Any
    model: str | None = None
    least_width: int = 0


def literal(text: str) -> str:
    """Plotly reads tags and entities in a label, and a notebook reads $...$ as mathematics."""
    return html.escape(text, quote=False).replace("$", "&#36;").replace("%{", "&#37;{")


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def short_names(names: Sequence[str]) -> dict[str, str]:
    """For each name, a distinct one for a legend. Long names lose the words that they all share."""
    long = [set(WORD.findall(name)) for name in names if len(name) > SHORT_NAME]
    shared = set.intersection(*long) if long[1:] else set()

    def telling(name: str) -> str:
        marked = WORD.sub(lambda word: "…" if word[0] in shared else word[0], name)
        kept = re.sub(r"[_\s/,-]*…[…_\s/,-]*", "…", marked)
        return name if len(name) <= SHORT_NAME or kept == "…" else kept

    def cut(name: str) -> str:
        half = LONG_NAME // 2
        return name if len(name) <= LONG_NAME else f"{name[: half - 1]}…{name[-half:]}"

    told = [*map(telling, names)]
    short = next((own for own in ([*map(cut, told)], told) if len(set(own)) == len(own)), names)
    return dict(zip(names, short, strict=True))


def rounded(values: Array, digits: int = 6) -> list[float | None]:
    """Six digits are more than a chart shows. An undefined value is a gap."""
    return [float(f"{v:.{digits}g}") if np.isfinite(v) else None for v in values.tolist()]


def axis_of(metric: MetricInfo) -> Spec:
    """An axis in the metric's reader's unit, for values that were multiplied by `scale_of`."""
    sign, _, period = metric.shown_in.partition(" ")
    axis: Spec = {"ticksuffix": " " * sign.isalpha() + sign} if sign else {}
    return axis | ({"title": {"text": metric.shown_in}} if period else {})


def trace(name: str, place: int, x: list[Any], y: Array, digits: int = 6, **style: Any) -> Spec:
    """A line, unless `style` says otherwise, in the colour of its place."""
    look: Spec = {"marker": {"color": colour(place)}}
    if style.get("type") != "bar":
        look |= {"type": "scatter", "mode": "lines", "line": {"color": colour(place), "width": 1.6}}
    return {"name": literal(name), "x": x, "y": rounded(y, digits), **look, **style}


def model_trace(model: str, models: Sequence[str], x: list[Any], y: Array, **style: Any) -> Spec:
    """A trace in the model's colour, with its short name in the legend and all of it on hover."""
    short = short_names(models)[model]
    if short != model:
        style = {"hovertemplate": f"%{{y}}<extra>{literal(model)}</extra>"} | style
    return trace(short, models.index(model), x, y, **style)


def plot(traces: list[Spec], x: Spec | None = None, y: Spec | None = None, **layout: Any) -> Spec:
    axis = {
        "automargin": True,
        "gridcolor": RULE,
        "zerolinecolor": "#aab3bd",
        "fixedrange": True,
        "ticklabelstandoff": 6,
    }
    shared = {
        "height": HEIGHT,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "showlegend": len(traces) > 1,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "x unified",
        "hoverlabel": {"namelength": -1},
        "xaxis": axis | {"showgrid": False, "zeroline": False} | (x or {}),
        "yaxis": axis | {"exponentformat": "none", "hoverformat": ".4~g"} | (y or {}),
    }
    return {"data": traces, "layout": shared | layout}


def labelled_axis(names: list[str]) -> Spec:
    """Names at 0, 1, 2 and so on, so that none is ever read as a date or a quantity."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(literal, names))}
    return ticks | {"showgrid": False, "zeroline": False, "ticks": "", "tickfont": {"color": INK}}


def heat_map(
    across: list[str], down: list[str], shades: Array, texts: list[list[str]], **style: Any
) -> Spec:
    """A table of texts, each on the shade of its value."""
    cells = {
        "type": "heatmap",
        "z": [rounded(row) for row in shades],
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": {"color": INK, "size": 12},
        "hoverinfo": "skip",
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    x, y = labelled_axis(across) | {"side": "top"}, labelled_axis(down) | {"autorange": "reversed"}
    return plot([cells | style], x, y, hovermode="closest")
