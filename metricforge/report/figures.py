"""Running the plugins' charts, for the page and for a notebook."""

import json
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from plotly.graph_objects import Figure
from plotly.io.json import to_json_plotly

from metricforge.drawing import HEIGHT, Exhibit, Spec, literal
from metricforge.errors import MetricForgeError
from metricforge.plugin.extensions import Extension
from metricforge.plugin.registry import Registry, chosen
from metricforge.report import years
from metricforge.report.evidence import Evidence
from metricforge.results.tables import number

MOST_TABLE_ROWS = 500
MOST_NARROW_COLUMNS = 4


@dataclass(frozen=True)
class Drawn:
    """A panel, and its content as the page needs it: Plotly's JSON, HTML or a heat map."""

    panel: Exhibit
    spec: Spec | None = None
    table: str = ""
    is_wide: bool = False
    by_year: years.YearMap | None = None


@dataclass
class Gallery:
    """`remarks` are the charts' own words on what they left out. `faults` name failed charts."""

    sections: dict[str, list[Drawn]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    def add(self, section: str, parts: list[Drawn | str]) -> None:
        for part in parts:
            if isinstance(part, str):
                self.remarks.append(part)
            else:
                self.sections.setdefault(section, []).append(part)


def draw(evidence: Evidence, result: object, registry: Registry, whole: object) -> Gallery:
    """Charts get `result`, or the `whole` if they ask for every model. A fault spares the rest."""
    gallery = Gallery()
    for each in years.year_maps(evidence):
        gallery.add(years.SECTION, [replace(_drawn(each.exhibit()), is_wide=True, by_year=each)])
    for name, claims in registry.charts.items():
        try:
            chart, plugin = chosen(name, claims)
        except MetricForgeError as error:
            gallery.faults.append(f"A chart is left out: {error}")
            continue
        try:
            gallery.add(chart.section, [*_parts(chart, whole if chart.every_model else result)])
        except Exception as error:
            kind = "" if isinstance(error, MetricForgeError) else f"{type(error).__name__}: "
            gallery.faults.append(
                f"The chart {name!r} of the plugin {plugin.name!r} is left out. {kind}{error}"
            )
    return gallery


def _parts(chart: Extension, result: object) -> Iterator[Drawn | str]:
    made = chart.function(result)
    title = chart.name.replace("_", " ").capitalize()
    for part in made if isinstance(made, Iterator) else [made]:
        if isinstance(part, str):
            yield part
        elif isinstance(part, Exhibit):
            yield _drawn(part)
        elif part is not None:
            yield _drawn(Exhibit(chart.name, title, chart.description, part))


def _drawn(panel: Exhibit) -> Drawn:
    content = panel.content
    if isinstance(content, pd.DataFrame | pd.Series):
        table = pd.DataFrame(content)
        return Drawn(panel, table=_html(table), is_wide=table.shape[1] > MOST_NARROW_COLUMNS)
    if not isinstance(content, Figure) and not (isinstance(content, dict) and "data" in content):
        raise MetricForgeError(
            f"It gave a {type(content).__name__}. Return a Plotly figure, a pandas table or None."
        )
    spec = json.loads(to_json_plotly(content))
    spec.setdefault("layout", {}).setdefault("height", HEIGHT)
    return Drawn(panel, spec)


def _html(table: pd.DataFrame) -> str:
    """With no merged cells, so that the page can split it between columns for print."""
    if table.index.nlevels == table.columns.nlevels == 1:  # one line of headings
        corner = table.index.name or table.columns.name
        table = table.rename_axis(None).set_axis(table.columns.rename(corner), axis="columns")
    return table.to_html(
        border=0,
        escape=True,
        sparsify=False,
        na_rep="n/a",
        float_format=number,
        max_rows=MOST_TABLE_ROWS,
    )


def figures(gallery: Gallery, several_models: bool) -> dict[str, Any]:
    """Figures and tables by name. Where each of several models has its own, `years[forest]`."""
    for fault in gallery.faults:
        warnings.warn(fault, stacklevel=3)
    found = {}
    for drawn in (each for section in gallery.sections.values() for each in section):
        panel = drawn.panel
        name, title = panel.name, panel.title
        if panel.model is not None and several_models:
            name, title = f"{name}[{panel.model}]", f"{title}: {panel.model}"
        is_json = isinstance(panel.content, dict)
        found[name] = _titled(drawn.spec, title) if drawn.spec and is_json else panel.content
    return found


def _titled(spec: Spec, title: str) -> Any:
    """The page puts a heading above each chart. A figure on its own has to carry it."""
    return Figure(spec).update_layout(
        template="none",
        title={"text": literal(title), "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 12}},
        margin={"t": 80},
        height=spec["layout"]["height"] + 60,
    )
