"""The report as one page of HTML, with its styles, scripts and data inside."""

import base64
import zlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from metricforge.drawing import colour
from metricforge.report import gates, sheets, summary, terms
from metricforge.report.evidence import Evidence
from metricforge.report.figures import Gallery
from metricforge.results import tables

if TYPE_CHECKING:
    from jinja2 import Template


SCRIPTS = ("names.js", "sheet.js", "theme.js", "plots.js", "print.js", "report.js")


def render(evidence: Evidence, gallery: Gallery) -> str:
    record, charts, breakdowns = evidence.record, gallery.sections, sheets.breakdowns(evidence)
    omissions = [*gallery.faults, *evidence.omissions, *sheets.empty(record), *gallery.remarks]
    trimmed = len(evidence.models) < len(record.models)
    has_plots = any(each.spec and not each.by_year for drawn in charts.values() for each in drawn)
    return _template().render(
        record=record,
        several=len(record.models) > 1,
        evidence=evidence,
        colours={model: colour(place) for place, model in enumerate(evidence.models)},
        first_model=_first_model(evidence),
        terms=terms.terms(evidence),
        gates=gates.banner(record),
        headlines=summary.headlines(evidence),
        notes=tables.remarks(record),
        omissions=list(dict.fromkeys(omissions)),
        scorecard=summary.scorecard(evidence),
        footnotes=tables.footnotes(record.metrics, list(evidence.overall.by_model.values())),
        all_models=sheets.all_models(evidence) if trimmed else None,
        comparison=summary.comparison(evidence),
        sections={
            title: (charts.get(title, []), breakdowns.get(title, []))
            for title in charts | breakdowns
        },
        styles={name: _asset(f"{name}.css") for name in ("report", "screen", "print")},
        plotly=_packed_plotly() if has_plots else "",
        scripts=map(_asset, SCRIPTS),
    )


def _first_model(evidence: Evidence) -> str:
    """The menu starts on a model that is being judged, and not on what it is measured against."""
    record = evidence.record
    rivals = (record.options.get("baseline"), (record.train_and_test or [None])[0])
    return min(evidence.models, key=lambda model: model in rivals)


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("metricforge.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "label": tables.title_of,
        "gist": summary.gist,
        "direction": summary.direction,
        "plain": terms.plain,
    }
    return environment.get_template("page.html")


def _asset(name: str) -> str:
    return files("metricforge.report").joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _packed_plotly() -> str:
    """Most of the page's weight. Packed, it is less than half the size."""
    from plotly.offline import get_plotlyjs

    return base64.b64encode(zlib.compress(get_plotlyjs().encode(), 3)).decode()
