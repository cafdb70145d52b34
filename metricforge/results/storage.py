"""Results as JSON, and back."""

import json
import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from metricforge.errors import MetricForgeError
from metricforge.plan.plan import MetricInfo
from metricforge.results.gates import SCOPE
from metricforge.results.record import Counts, Record, RecordedMeaning, ViewValues

FORMAT_VERSION = 3
NUMBERS = ("value", "difference", "low", "high", "p_value")


def _plain(value: Any) -> Any:
    """JSON has neither NaN nor infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(record: Record) -> str:
    about = {
        "format_version": FORMAT_VERSION,
        "passed": record.passed,
        "card": record.card,
        "options": record.options,
        "plugins": record.plugins,
        "counts": {model: asdict(counts) for model, counts in record.counts.items()},
        "meanings": {model: asdict(meaning) for model, meaning in record.meanings.items()},
        "findings": record.findings,
        "notes": record.notes,
        "gates": record.gates,
        "comparison": record.comparison,
        "metrics": [asdict(metric) for metric in record.metrics],
        "views": list(record.views),
    }
    names = record.column_names
    rows = [
        {name: None if cell != cell else cell for name, cell in zip(names, row, strict=True)}
        for row in record.rows()
    ]
    return json.dumps(_plain(about) | {"rows": rows}, allow_nan=False) + "\n"


def load(path: str | os.PathLike[str]) -> Record:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", error)
        raise MetricForgeError(f"Cannot read {path}: {reason}.") from None
    return from_json(text, str(path))


def from_json(text: str, source: str) -> Record:
    try:
        stored = json.loads(text)
        if stored["format_version"] <= FORMAT_VERSION:
            for migrate in (_from_version_1, _from_version_2)[stored["format_version"] - 1 :]:
                stored = migrate(stored)
            return _findings(stored)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise MetricForgeError(
            f"{source} is not a saved result, or is damaged ({type(error).__name__}: {error})."
        ) from None
    raise MetricForgeError(
        f"{source} has format {stored['format_version']}, and this metricforge reads up to "
        f"{FORMAT_VERSION}. Upgrade it."
    )


def _from_version_1(stored: dict[str, Any]) -> dict[str, Any]:
    """That version took every outcome for a return or a class, and its horizon as given."""
    options, meanings = stored["options"], {}
    are_classes = "returns" not in options and ("proba" in options or "classes" in options)
    for model, counts in stored["counts"].items():
        year, horizon = counts["periods_per_year"], options["horizon"][0]
        text = f"The horizon was {horizon}" + (f"; {year:,.6g} periods a year." if year else ".")
        outcome = "class" if are_classes else "return"
        meanings[model] = {"outcome": outcome, "horizon": horizon, "text": text}
    return stored | {"meanings": meanings}


def _from_version_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Every gate tested all the rows, and could fail the result. No findings were kept."""
    plain = dict.fromkeys(SCOPE) | {"severity": "error"}
    return stored | {"findings": None, "gates": [gate | plain for gate in stored["gates"]]}


def _findings(stored: dict[str, Any]) -> Record:
    metrics = [_metric(**metric) for metric in stored["metrics"]]
    counts = {model: Counts(**each) for model, each in stored["counts"].items()}
    meanings = {model: RecordedMeaning(**each) for model, each in stored["meanings"].items()}
    rows: dict[str, dict[str, list[Any]]] = {v: {m: [] for m in counts} for v in stored["views"]}
    for row in stored["rows"]:
        rows[row["view"]][row["model"]].append(row)
    has_ends = "ci" in stored["options"]
    views = {
        view: {model: _scores(own, metrics, has_ends) for model, own in by_model.items()}
        for view, by_model in rows.items()
    }
    gates, comparison = (
        [r | {k: math.nan for k in NUMBERS if r.get(k, 0) is None} for r in stored[table]]
        for table in ("gates", "comparison")
    )
    about = {key: stored[key] for key in ("card", "options", "plugins", "notes", "findings")}
    return Record(metrics, views, counts, meanings, gates=gates, comparison=comparison, **about)


def _metric(bounds: list[float | None] | None, **fields: Any) -> MetricInfo:
    if bounds is None:
        return MetricInfo(**fields)
    low, high = bounds
    ends = -math.inf if low is None else low, math.inf if high is None else high
    return MetricInfo(bounds=ends, **fields)


def _scores(rows: list[dict[str, Any]], metrics: list[MetricInfo], has_ends: bool) -> ViewValues:
    count, texts = len(metrics), {"": 0}
    if any(row["metric"] != metrics[i % count].name for i, row in enumerate(rows)):
        raise ValueError("its rows were reordered or removed")

    def table(key: str) -> Any:
        return np.array([row[key] for row in rows], dtype=float).reshape(-1, count).T

    notes = np.array([texts.setdefault(row["note"], len(texts)) for row in rows], dtype=np.int32)
    return ViewValues(
        [row["group"] for row in rows[::count]],
        table("value"),
        table("n")[0].astype(np.int64),
        notes.reshape(-1, count).T,
        list(texts),
        *((table("low"), table("high")) if has_ends else ()),
    )
