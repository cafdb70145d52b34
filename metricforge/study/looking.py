"""One further scan for all that findings and charts will ask, and answering them from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from metricforge.cards.format import Formula
from metricforge.data.readings import ClassNumber, Number
from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.job import OVERALL, View
from metricforge.plan.plan import Plan
from metricforge.plan.resolver import split_member
from metricforge.plugin.definitions import definition_of
from metricforge.study.models import Model
from metricforge.study.opening import Given
from metricforge.study.setup import NAME, study_again
from metricforge.study.study import Look, Study, by_rows
from metricforge.study.viewing import scan_outcomes

SYMBOLS = "symbol"


def is_formula(wanted: Any, study: Study) -> bool:
    is_name = not isinstance(wanted, str) or NAME.fullmatch(wanted)
    return not is_name and all(
        entry.title != split_member(wanted)[0] for entry in study.card.card.metrics
    )


def study_of(
    study: Study, given: Given, wanted: Sequence[Any], arguments: Mapping[str, Any]
) -> tuple[Study, dict[Any, str]]:
    """A study of these names, functions and formulas, and the title that each has on its card."""
    titles = {each: found.name if (found := definition_of(each)) else each for each in wanted}
    texts = [each for each in wanted if is_formula(each, study)]
    titles |= {text: f"formula_{at}_" for at, text in enumerate(texts)}
    formulas = study.card.card.formulas | {titles[text]: Formula(formula=text) for text in texts}
    entries = {title: title if each in texts else each for each, title in titles.items()}
    study = replace(study, card=study.card.updated(formulas=formulas))
    return study_again(study, given, [*entries.values()], arguments, any_shape=True), titles


def names_in(plan: Plan, title: str) -> list[str]:
    """That of a metric, or those of a family's members."""
    return [m.name for m in plan.metrics if title in (m.name, m.name.partition("[")[0])]


def look(
    study: Study,
    given: Given,
    needs: Iterable[Any],
    own: Sequence[str] = (),
    own_by_symbol: bool = True,
) -> None:
    """Scans by date and by symbol for the `needs`, and for the card's `own` metrics."""
    card = study.card.card
    redefined = {*card.formulas, *(e.title for e in card.metrics if e.name or e.options)}
    needs = [n for n in needs if not (found := definition_of(n)) or found.name not in redefined]
    wanted = [*dict.fromkeys([*own, *needs])]
    unseen = [model for model in study.models if not _has_all(study.looks.get(model), wanted)]
    if not wanted or not unseen:
        return
    again, titles = study_of(replace(study, models=unseen), given, wanted, {})
    plan = again.plan(resampled=True, any_shape=True)
    names = {each: names_in(plan, title) for each, title in titles.items()}
    # By symbol, a need is met only if it costs no more than a few sums.
    listed = [name for each in own if own_by_symbol for name in names[each]]
    cheap = [
        n for each in needs if callable(each) for n in names[each] if _is_of_sums(plan.only(n))
    ]
    by_symbol = tuple(
        m.name for m in plan.metrics if m.name in {*listed, *cheap} and not m.compares_symbols
    )
    originals = dict(zip(again.models, unseen, strict=True))
    groups = [own, *([each] for each in needs if each not in own)]
    for rows, models in by_rows(again.models).items():
        symbol = rows.columns.symbol
        views = (
            [View(SYMBOLS, (symbol,), (symbol,), only=by_symbol)] if symbol and by_symbol else []
        )
        for model, scans in scan_outcomes(replace(again, models=models), plan, views).items():
            taken = Look(scans, names)
            if needs and rows.columns.labelled:
                taken = _as_if_alone(again, model, taken, groups)
            study.looks[originals[model]] = taken


def _is_of_sums(plan: Plan) -> bool:
    return not (plan.keeps_dates or plan.whole_rows)


def _as_if_alone(study: Study, model: Model, own: Look, groups: list[Sequence[Any]]) -> Look:
    """Only the groups that were scored on the rows that they would have had alone.

    A classifier's rows depend on whether labels or returns are read, and calls or scores.
    """
    scan, columns, classes = own.scan, model.rows.columns, study.classes
    live = scan.live.sum()

    @cache
    def is_filled_alike() -> bool:
        if not (classes and columns.returns):
            return True
        labels = (ClassNumber(column, classes.keys) for column in columns.y_true)
        return all(model.rows.survey.filled_alike(c, Number(columns.returns)) for c in labels)

    def has_its_rows(group: Sequence[Any]) -> bool:
        alone = study.track(replace(_narrowed(own, group).scan.job.plan, gauge=None), model)
        return (alone.prediction == scan.track.prediction or scan.scored.sum() == live) and (
            alone.required == scan.track.required or is_filled_alike()
        )

    kept = [each for group in groups if group and has_its_rows(group) for each in group]
    return replace(own, titles={each: own.titles[each] for each in kept})


def _has_all(own: Look | None, wanted: Sequence[Any]) -> bool:
    return own is not None and all(map(own.titles.get, wanted))


def seen(study: Study, wanted: Sequence[Any]) -> list[Look] | None:
    """Each model's look with only these left to finish, if all have them."""
    if not all(_has_all(study.looks.get(model), wanted) for model in study.models):
        return None
    return [_narrowed(study.looks[model], wanted) for model in study.models]


def _narrowed(own: Look, wanted: Sequence[Any]) -> Look:
    plan = own.scan.job.plan.only(*dict.fromkeys(n for each in wanted for n in own.titles[each]))
    return Look([replace(s, job=replace(s.job, plan=plan)) for s in own.outcomes], own.titles)


def scans_seen(
    study: Study, again: Study, wanted: Sequence[Any], arguments: Mapping[str, Any]
) -> dict[Model, list[TrackSummary]] | None:
    """The scans for `again`, if it only asks for other views of what was looked at."""
    looks = arguments.keys() <= {"by", "rolling", "ci"} and seen(study, wanted)
    if not looks or again.plan().whole_rows:
        return None
    scans = {}
    for model, own in zip(again.models, looks, strict=True):
        window, job = again.window(model), own.scan.job
        views = (
            OVERALL,
            *model.rows.columns.views,
            *[View("rolling", window=window)] * bool(window),
        )
        names, last = {metric.name for metric in job.plan.metrics}, job.views[-1]
        is_met = not again.settings.ci and names <= set(last.only or ())
        if not all(is_met and view.keys == last.columns for view in views if view.columns):
            return None
        scans[model] = [replace(scan, job=replace(scan.job, views=views)) for scan in own.outcomes]
    return scans
