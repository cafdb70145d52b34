"""What `evaluate` returns."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from types import MethodType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from metricforge import types as t
from metricforge.atomic import write_text
from metricforge.cards.format import Gate
from metricforge.data.classes import Classes
from metricforge.errors import MetricForgeError, listing, printable, suggest
from metricforge.inference.blocks import USUAL_LEVEL
from metricforge.plan.plan import MetricInfo
from metricforge.plugin.registry import Registry, chosen, load_registry
from metricforge.report import focus
from metricforge.report.evidence import Evidence
from metricforge.report.findings import needs_of, sentences
from metricforge.report.gathering import gather
from metricforge.results import exports, gates, storage, tables, terminal
from metricforge.results.record import Record, ViewValues
from metricforge.study import comparison, timing, watching
from metricforge.study.computing import Resampling, computed, for_metric, resampling
from metricforge.study.likeness import signal_correlations
from metricforge.study.looking import look, scans_seen
from metricforge.study.opening import Given
from metricforge.study.overfitting import Overfitting, overfitting
from metricforge.study.positions import positions
from metricforge.study.running import score
from metricforge.study.screening import leaderboard
from metricforge.study.setup import study_again
from metricforge.study.study import Study

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]


def _frame(*args: Any, **kwargs: Any) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(*args, **kwargs)


class Result:
    """The card's values. Further analyses read the data again, so a loaded result lacks them."""

    def __init__(
        self, record: Record, study: Study | None = None, given: Given | None = None
    ) -> None:
        self.record = record
        self._study, self._given = study, given

    def __reduce__(self) -> tuple[Any, ...]:
        return Result, (self._whole,)  # a pickle holds the numbers, never the data

    @property
    def models(self) -> list[str]:
        return self.record.models

    @property
    def views(self) -> list[str]:
        return list(self.record.views)

    @property
    def metrics(self) -> dict[str, MetricInfo]:
        """Each metric's description, unit and better direction."""
        return {metric.name: metric for metric in self.record.metrics}

    @property
    def headlines(self) -> list[str]:
        """The metrics that the report leads with."""
        return [metric.name for metric in focus.headlines(self.record)]

    @property
    def findings(self) -> list[str]:
        """The answer in a few sentences. The first call reads the data once more."""
        if self.record.findings is None:
            if len(self.models) <= focus.MOST_MODELS:
                self.prepare(*needs_of(self, self._registry.findings))
            self.record = replace(self.record, findings=[*sentences(self, self._registry)])
        return list(self.record.findings or ())

    @property
    def _whole(self) -> Record:
        return replace(self.record, findings=self.findings)

    def prepare(self, *wanted: "str | t.Tagged") -> None:
        """Reads the data once for all of these, so that asking for any of them need not."""
        if self._study is not None:
            # Whatever cannot be had is refused again, to the one who asks for it.
            with np.errstate(all="ignore"), suppress(MetricForgeError):
                look(self._study, self._source, wanted)

    @property
    def notes(self) -> list[str]:
        """What became of the rows, what the data was taken to mean, and what looks wrong."""
        return tables.remarks(self.record)

    @property
    def counts(self) -> "DataFrame":
        """For each model: rows, dropped, abstained, scored, dates and periods_per_year."""
        return _frame([asdict(counts) for counts in self.record.counts.values()], self.models)

    @property
    def periods_per_year(self) -> float | None:
        """What annualised metrics used, for the first model."""
        return self.record.counts[self.models[0]].periods_per_year

    @property
    def horizon(self) -> float | None:
        """How many scored dates the first model's outcomes span; None if that is unknown."""
        return self.record.meanings[self.models[0]].horizon

    @property
    def outcome(self) -> str:
        """What the first model's outcomes were taken for: return, price, class or score."""
        return self.record.meanings[self.models[0]].outcome

    @property
    def passed(self) -> bool:
        return self.record.passed

    @property
    def gates(self) -> "DataFrame":
        return _frame(self.record.gates, columns=gates.COLUMNS)

    def __getitem__(self, key: str | tuple[str, str]) -> float:
        """`result["edge"]`, or with several models `result["edge", "forest"]`."""
        metric, model = key if isinstance(key, tuple) else (key, None)
        by_model = self.record.views["all"]
        if model is None or model not in by_model:
            real = [name for name in by_model if name not in self.naive_models]
            if model is not None or len(real) > 1:
                raise MetricForgeError(
                    f"Choose a model, as in result[{metric!r}, {real[0]!r}]. There are "
                    f"{listing(by_model)}; result.table() shows them all."
                )
            model = (real or self.models)[0]
        return float(by_model[model].values[gates.metric_place(self.record.metrics, metric), 0])

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def keys(self) -> list[str]:
        """The metrics' names, so that `dict(result)` gives the overall values."""
        return list(self.metrics)

    def _view(self, view: str | Sequence[str]) -> dict[str, ViewValues]:
        name = ",".join(p.strip() for p in (view.split(",") if isinstance(view, str) else view))
        if name not in self.record.views:
            raise MetricForgeError(
                f"The result has no view {name!r}.{suggest(name, self.views)} It has "
                f"{listing(self.views)}. Ask evaluate for others with by= or rolling=."
            )
        return self.record.views[name]

    def table(self, view: str | Sequence[str] = "all") -> "DataFrame":
        """Metrics down; across, the models, or a view's groups (under each model, if several)."""
        import pandas as pd

        by_model = self._view(view)
        if view == "all":
            columns: Any = pd.Index(list(by_model), name="model")
        elif len(by_model) == 1:
            columns = pd.Index(by_model[self.models[0]].groups, name="group")
        else:
            pairs = [(model, group) for model, s in by_model.items() for group in s.groups]
            columns = pd.MultiIndex.from_tuples(pairs, names=["model", "group"])
        values = np.hstack([scores.values for scores in by_model.values()])
        return pd.DataFrame(
            values, pd.Index(list(self.metrics), name="metric"), columns, copy=False
        )

    def to_frame(self) -> "DataFrame":
        """One row for each model, view, group and metric. `n` is the group's scored rows."""
        import pandas as pd

        pieces = [
            _frame({"model": model, "view": view} | scores.columns(self.record.metrics))
            for model, view, scores in self.record.pieces()
            if scores.groups
        ]
        return pd.concat(pieces, ignore_index=True)

    def decay(self) -> "DataFrame":
        """The card against each of several outcome columns."""
        return self.table("decay")

    @property
    def has_data(self) -> bool:
        """Whether the analyses that read the data again are available."""
        return self._study is not None

    @contextmanager
    def _data(self) -> Iterator[Study]:
        if self._study is None:
            raise MetricForgeError(
                "This needs the data, which a saved result lacks. Evaluate again."
            )
        with np.errstate(all="ignore"):
            yield self._study

    def evaluate(self, card: "t.Card | None" = None, **arguments: Any) -> "Result":
        """The same data and models, scored another way.

        `card` is a card, or a list of metrics in which this card's own names and options hold. By
        default it is this card's metrics. `arguments` are the options, and those arguments of
        `mf.evaluate` that a card can hold. What the data means carries over; `by`, `rolling`, `ci`
        and `baseline` do not.
        """
        with self._data() as study:
            again = study_again(study, self._source, card or [*self.metrics], arguments)
            wanted = card if isinstance(card, list) and all(map(_is_name, card)) else None
            scans = scans_seen(study, again, wanted, arguments) if wanted else None
            return Result(score(again, self._source, scans), again, self._given)

    def compute(
        self, *wanted: "str | t.Tagged", as_frame: bool = True, **arguments: Any
    ) -> dict[str, dict[str, Any]]:
        """What lies behind the metrics: for each model, the overall value of each name or formula.

        A daily series is a pandas Series by date, a statistic is its object, and a family gives
        each of its members. Without `as_frame`, a daily series is two arrays: dates and values.
        """
        with self._data() as study:
            return computed(study, self._source, wanted, arguments, as_frame)

    def resample(self, metric: "str | t.Tagged", **arguments: Any) -> Resampling:
        """One metric of every model, on resamples of the dates that all of them share."""
        with self._data() as study:
            return resampling(study_again(study, self._source, [metric], arguments))

    def only(self, *models: str) -> "Result":
        """The same result with only these models, in this order."""
        for model in set(models) - set(self.models):
            raise MetricForgeError(
                f"There is no model {model!r}. Choose from {listing(self.models)}."
            )
        known = {model.name: model for model in self._study.models} if self._study else {}
        study = self._study and replace(self._study, models=[known[name] for name in models])
        return Result(self.record.only(models), study, self._given)

    @property
    def _source(self) -> Given:
        assert self._given is not None
        return self._given

    @property
    def classes(self) -> Classes | None:
        """The classes, if the data has any and is at hand."""
        return None if self._study is None else self._study.classes

    @property
    def has_dates(self) -> bool:
        """Whether every model's rows have dates or eras."""
        with self._data() as study:
            return all(model.rows.columns.date is not None for model in study.models)

    @property
    def has_labels(self) -> bool:
        """Whether the data holds classes, and not returns that a band turns into them."""
        with self._data() as study:
            return any(model.rows.columns.labelled for model in study.models)

    @property
    def returns_column(self) -> str | None:
        """The column of returns beside the first model's labels, if there is one."""
        with self._data() as study:
            return study.models[0].rows.columns.returns

    @property
    def daily_names(self) -> list[str]:
        """The daily series that the plugins define."""
        claims = self._registry.definitions
        return [name for name in claims if any(found.kind == "daily" for found in claims[name])]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments as they were in effect, with the columns that were found."""
        return dict(self.record.options)

    @property
    def naive_models(self) -> list[str]:
        """The models that are a baseline's rule, and no column of the data."""
        baseline = self.record.options.get("baseline")
        is_naive = baseline in self.record.counts and baseline in self._registry.baselines
        return [str(baseline)] if is_naive else []

    @property
    def _registry(self) -> Registry:
        return load_registry() if self._study is None else self._study.registry

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """The analyses that plugins add."""
        if name.startswith("_") or name == "record" or name not in self._registry.analyses:
            raise AttributeError(f"A result has no attribute {name!r}.")
        return MethodType(chosen(name, self._registry.analyses[name])[0].function, self)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._registry.analyses]

    def leaderboard(
        self,
        metric: "str | t.Tagged | None" = None,
        trials: int | None = None,
        baseline: str | Literal[False] | None = None,
        as_frame: bool = True,
    ) -> Any:
        """The models, best first, each tested against the baseline or, without one, chance.

        `low` and `high` hold for all models at once. `p_adjusted` allows for trying them all,
        and `q_value` is the share of false finds among those as good. `trials` counts the
        models that were tried, with those that are not here. Without `as_frame`, it is a dict of
        arrays and no DataFrame.
        """
        with self._data() as study:
            rival = study.settings.baseline if baseline is None else baseline or None
            metric = metric or tables.leading_metric(self.record).name
            columns = leaderboard(*for_metric(study, self._source, metric), rival, trials)
            return _frame(columns) if as_frame else columns

    def overfitting(self, metric: "str | t.Tagged | None" = None, blocks: int = 16) -> Overfitting:
        """How often the best model on some dates is no better than the median on the others."""
        real = self.only(*(model for model in self.models if model not in self.naive_models))
        with real._data() as study:
            metric = metric or tables.leading_metric(self.record).name
            return overfitting(real.models, for_metric(study, self._source, metric)[1], blocks)

    def correlation(self, of: str = "signal") -> "DataFrame":
        """Models by models: of their signals, or of a daily series such as their "result"."""
        if of == "signal":
            with self._data() as study:
                return _frame(signal_correlations(study), self.models, self.models)
        of = f"daily_{of}" if f"daily_{of}" in self.daily_names else of
        series = {model: own[of] for model, own in self.compute(of).items()}
        if not all(hasattr(own, "index") for own in series.values()):
            raise MetricForgeError(f"of= takes 'signal' or a daily series, and {of!r} is neither.")
        return _frame(series).corr()

    def positions(self) -> "DataFrame":
        """Each model's share of the capital in each symbol of its universe, on each date."""
        import pandas as pd

        with self._data() as study:
            return pd.concat(map(_frame, positions(study)), ignore_index=True)

    def comparison(self, baseline: str | None = None) -> "DataFrame":
        """Each model less the baseline, on the rows both scored. A train/test pair needs none."""
        records = self.record.comparison
        if not records or baseline not in (None, records[0]["baseline"]):
            baseline = baseline or (self.record.train_and_test or [None])[0]
            if baseline is None:
                raise MetricForgeError("There is no baseline to compare with. Pass baseline=.")
            with self._data() as study:
                records = comparison.compare(study, baseline)[0]
        return _frame(records)

    def degradation(self, recent: int | None = None) -> "DataFrame":
        """The last `recent` dates against the earlier ones: by default `rolling`, or a quarter."""
        with self._data() as study:
            return _frame(timing.degradation(study, recent))

    def monitor(self, metric: "str | t.Tagged | None" = None, since: Any = None) -> "DataFrame":
        """A metric from `since` up to each date, with ends that hold at all those looks at once."""
        with self._data() as study:
            metric = metric or tables.leading_metric(self.record).name
            start = Gate.checked({"metric": "", "min": 0, "since": since}, "An argument").since
            again = watching.starting(study_again(study, self._source, [metric], {}), start)
            found = watching.watched(again, study.settings.ci or USUAL_LEVEL)
            return _frame(watching.monitor_columns(found))

    def figures(self) -> dict[str, Any]:
        """The report's figures and tables by name, for a notebook."""
        from metricforge.report.figures import draw, figures

        evidence = self._evidence()
        gallery = draw(evidence, self.only(*evidence.models), self._registry, self)
        return figures(gallery, len(evidence.models) > 1)

    def to_html(self, path: PathLike | None = None) -> str:
        """The report: one page that works offline. Like the other forms, it goes to `path` too."""
        from metricforge.report.figures import draw
        from metricforge.report.page import render

        evidence = self._evidence()
        gallery = draw(evidence, self.only(*evidence.models), self._registry, self)
        return _written(render(replace(evidence, findings=self.findings), gallery), path)

    def _evidence(self) -> Evidence:
        needs = needs_of(self, self._registry.charts, self._registry.findings)
        return gather(self.record, self._study, self._given, needs)

    def to_json(self, path: PathLike | None = None) -> str:
        return _written(storage.to_json(self._whole), path)

    def to_csv(self, path: PathLike | None = None) -> str:
        return _written(exports.to_csv(self.record), path)

    def to_markdown(self, path: PathLike | None = None) -> str:
        return _written(exports.to_markdown(tables.gates_first(self.record.unscaled())), path)

    def to_junit(self, path: PathLike | None = None) -> str:
        """A test case for each gate and model."""
        return _written(exports.to_junit(self.record), path)

    def to_dict(self, view: str | Sequence[str] = "all") -> dict[str, float]:
        """Flat values under names that MLflow accepts, such as `forest/precision_buy`."""
        return exports.to_flat(self.record, self._view(view))

    def __repr__(self) -> str:
        text = terminal.render(tables.every_table(self.record, terminal.MOST_GROUPS))
        text = "\n".join([terminal.opening(self.findings) + text, *map(printable, self.notes)])
        return f"{text}\n\n{terminal.closing(self.record)}".rstrip()

    def _repr_html_(self) -> str:
        return exports.to_notebook(
            tables.gates_first(self.record, terminal.MOST_GROUPS), self.findings, self.notes
        )


def _is_name(entry: Any) -> bool:
    return isinstance(entry, str) or callable(entry)


def _written(text: str, path: PathLike | None) -> str:
    if path is not None:
        write_text(path, text)
    return text


def load_result(path: PathLike) -> Result:
    """A result from the JSON that `to_json` or `--format json` wrote."""
    return Result(storage.load(path))
