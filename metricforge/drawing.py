"""The report's look, for any plugin's charts. It builds Plotly's JSON, which needs no Plotly."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricforge.arrays import Array
from metricforge.data.periods import date_names as date_names
from metricforge.results.tables import number as number
from metricforge.results.tables import scale_of as scale_of
from metricforge.results.tables import title_of as title_of

Spec = dict[str, Any]

# Told apart with any common colour blindness.
COLOURS = ("#2563a8", "#d9822b", "#2a9078", "#a8569b", "#6b7280", "#56b4e9")
INK, MUTED, RULE, PAPER = "#1f2933", "#616e7c", "#e8ebef", "#ffffff"
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, Helvetica, Arial, sans-serif"
HEIGHT = 300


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
    return html.escape(text, quote=False).replace("$", "&#36;")


def colour(place: int) -> str:
    return COLOURS[place % len(COLOURS)]


def rounded(values: Array) -> list[float | None]:
    """Six digits are more than a chart shows. An undefined value is a gap."""
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in values.tolist()]


def trace(name: str, place: int, x: list[Any], y: Array, **style: Any) -> Spec:
    """A line, unless `style` says otherwise, in the colour of its place."""
    look: Spec = {"marker": {"color": colour(place)}}
    if style.get("type") != "bar":
        look |= {"type": "scatter", "mode": "lines", "line": {"color": colour(place), "width": 1.6}}
    return {"name": literal(name), "x": x, "y": rounded(y), **look, **style}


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


def heat_map(
    across: list[str], down: list[str], shades: Array, texts: list[list[str]], **style: Any
) -> Spec:
    """Cells are placed by number, so that no label is ever read as a date or a quantity."""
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

    def labelled(names: list[str]) -> Spec:
        ticks = {"tickvals": list(range(len(names))), "ticktext": list(map(literal, names))}
        return ticks | {
            "showgrid": False,
            "zeroline": False,
            "ticks": "",
            "tickfont": {"color": INK},
        }

    x, y = labelled(across) | {"side": "top"}, labelled(down) | {"autorange": "reversed"}
    return plot([cells | style], x, y, hovermode="closest")
