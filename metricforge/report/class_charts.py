"""Charts of a classifier."""

from collections.abc import Iterator

import numpy as np

from metricforge.plugin.requests import ratio
from metricforge.report.drawing import MUTED, Chart, Spec, colour, heat_map, plot, rounded, trace
from metricforge.report.evidence import Evidence

SHARE = {"range": [0, 1.02], "hoverformat": ".3f"}
MOST_CLASSES = 20


def confusion(evidence: Evidence) -> Iterator[Chart]:
    for model, matrix in evidence.confusion.items():
        totals = matrix.sum(axis=1)
        kept = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
        names, cells = [evidence.classes[place] for place in kept], matrix[np.ix_(kept, kept)]
        spec = heat_map(
            names,
            names,
            np.nan_to_num(ratio(cells, totals[kept, None])),
            [[f"{cell:,.{0 if cell.is_integer() else 2}f}" for cell in r] for r in cells.tolist()],
            colorscale=[[0, "#f6f7f9"], [1, "#6fa3da"]],
            zmin=0,
            zmax=1,
        )
        layout = spec["layout"]
        layout["height"] = max(260, 70 + 28 * len(names))
        layout["xaxis"]["title"], layout["yaxis"]["title"] = {"text": "predicted"}, {"text": "true"}
        caption = "Rows by true and predicted class, shaded by their share of the true class."
        if len(kept) < len(matrix):
            caption += f" These are the {len(kept)} largest of {len(matrix)} classes."
        yield Chart("confusion", "Confusion matrix", caption, spec, model, 110 + 64 * len(names))


def curves(evidence: Evidence) -> Iterator[Chart]:
    for model, by_class in evidence.curves.items():
        if not by_class:
            continue
        precisions, rates = [], []
        for place, (name, curve) in enumerate(by_class.items()):
            (recall, precision), (false_rate, true_rate) = curve.precision_recall, curve.roc
            steps = trace(name, place, rounded(recall), precision, legendgroup=str(place))
            steps["line"]["shape"] = "vh"  # as pr_auc sums it
            chance = _chance([curve.share] * 2, colour(place)) | {"legendgroup": str(place)}
            precisions += [steps, chance]
            rates.append(trace(name, place, rounded(false_rate), true_rate))
        caption = "Each dotted line is what guessing earns: the class's share of the rows."
        spec = _square(precisions, "recall", "precision")
        yield Chart("precision_recall", "Precision and recall", caption, spec, model)
        spec = _square([*rates, _chance([0, 1], MUTED)], "false positive rate", "recall")
        yield Chart("roc", "ROC", "The dotted diagonal is what guessing earns.", spec, model)


def _chance(ends: list[float], shade: str) -> Spec:
    line = {"color": shade, "width": 1, "dash": "dot"}
    return trace("chance", 0, [0, 1], np.array(ends), line=line, showlegend=False, hoverinfo="skip")


def _square(traces: list[Spec], across: str, up: str) -> Spec:
    x, y = (SHARE | {"title": {"text": title}} for title in (across, up))
    return plot(traces, x, y, height=360, hovermode="closest")
