"""Running a study's card over every model and view."""

from typing import Any

from metricforge.engine.finish.track import TrackSummary
from metricforge.engine.finish.values import EXPLAINED
from metricforge.errors import MetricForgeError, listing, some_of
from metricforge.inference.blocks import Scheme
from metricforge.plan.graph import of_kind
from metricforge.plan.nodes import Call
from metricforge.results.record import Counts, Record, RecordedMeaning
from metricforge.results.tables import HANDFUL
from metricforge.study.comparison import compare
from metricforge.study.gating import Scored, judged
from metricforge.study.meaning import Meaning
from metricforge.study.models import Model
from metricforge.study.opening import Given
from metricforge.study.stage_notes import stage_notes
from metricforge.study.study import Study, by_rows
from metricforge.study.units import as_shown
from metricforge.study.viewing import Scans, Views, scan_outcomes, views_of

OWN = "The predictions"  # how a note on some of the models starts
MOST_STATES_KEPT = 200_000  # for each model


def score(study: Study, given: Given, scans: Scans | None = None) -> Record:
    """`scans` are the models' own, if an earlier pass has made them."""
    settings = study.settings
    will_screen = not scans and _will_screen(study)
    plan = study.plan(resampled=settings.resampled or will_screen)
    scans = scans or scan_outcomes(study, plan)
    main = [outcomes[0] for outcomes in scans.values()]
    study.scans.update(zip(scans, main, strict=True) if will_screen else ())
    remarks: dict[str, list[str]] = {}
    counts, notes = {model.name: _counts(model, scans[model][0]) for model in scans}, [*plan.notes]
    views, scheme = views_of(study, scans)
    for model, outcomes in scans.items():
        for note in _notes(model, outcomes[0], counts[model.name], views):
            remarks.setdefault(note, []).append(model.name)
    for note, models in remarks.items():
        whose = f"{OWN} of {some_of(models)}" if len(scans) > 1 else OWN
        notes.append(whose + note.removeprefix(OWN) if note.startswith(OWN) else note)
    notes += [note for rows in by_rows(study.models) for note in stage_notes(plan, rows)]
    if study.classes and study.classes.never_true:
        notes.append(f"No row is truly of the predicted class {listing(study.classes.never_true)}.")
    comparison: list[dict[str, Any]] = []
    if settings.baseline is not None:
        comparison, caveats = compare(study, settings.baseline, main)
        notes += caveats
    if "decay" not in views and any(gate.view == ["decay"] for gate in study.card.card.gates):
        raise MetricForgeError('A gate has by = "decay", so it needs several outcomes or horizons.')
    metrics = as_shown(plan, scans)
    gates = judged(Scored(study, scans, views, scheme, comparison), given, metrics)
    used = {node.plugin for node in of_kind(Call, [*plan.nodes, *plan.stage_nodes])}
    plugins = {p.name: p.version for p in study.registry.plugins if p.name in used}
    return Record(
        metrics,
        views,
        counts,
        {model.name: _settled(model.meaning) for model in scans},
        study.card.card.to_dict(),
        _options(study) | _resampling_options(scheme, main[0]),
        plugins,
        list(dict.fromkeys(notes)),
        gates,
        comparison,
    )


def outline(study: Study) -> Record:
    """What is known of the record before the scan: all but its numbers."""
    meanings = {model.name: _settled(model.meaning) for model in study.models}
    counts = {model.name: Counts(0, 0, 0, 0, model.meaning.dates) for model in study.models}
    card = study.card.card.to_dict()
    return Record(study.plan().metrics, {}, counts, meanings, card, _options(study), {})


def _will_screen(study: Study) -> bool:
    """Many models are likely to be screened next, so their states are kept if they are small."""
    settings = study.settings
    if len(study.models) <= HANDFUL or settings.by or settings.rolling:
        return False
    plan = study.plan()
    width = sum(state.bins or 1 for state in plan.reductions)
    is_small = all(0 < model.meaning.dates * width <= MOST_STATES_KEPT for model in study.models)
    return is_small and not plan.whole_rows


def _counts(model: Model, scanned: TrackSummary) -> Counts:
    summary, live, scored = scanned.summary, int(scanned.live.sum()), int(scanned.scored.sum())
    where = f"{model.rows.label} ({summary.rows:,} rows)"
    if not live:
        weighted = " and a weight above 0" if scanned.job.weight else ""
        weighted += " and passes `where`" if scanned.track.universe else ""
        raise MetricForgeError(
            f"No row of {where} has an outcome{weighted}, so none can be scored."
        )
    year, dropped = model.meaning.periods_per_year, summary.rows - live
    return Counts(
        summary.rows, dropped, live - scored, scored, len(summary.dates), year and float(year)
    )


def _settled(meaning: Meaning) -> RecordedMeaning:
    return RecordedMeaning(meaning.outcomes[0].kind, meaning.outcomes[0].overlap, str(meaning))


def _notes(
    model: Model,
    scanned: TrackSummary,
    counts: Counts,
    views: Views,
) -> list[str]:
    job, summary, outcome = scanned.job, scanned.summary, model.meaning.outcomes[0]
    notes = [*model.rows.columns.notes, *summary.notes]
    low, high = summary.extents[scanned.number]
    bets = not outcome.unfit and any(node.outcomes == "returns" for node in job.plan.outputs)
    if scanned.layout().is_explained:
        notes.append(f"{OWN} are 0 once neutralised: {EXPLAINED}.")
    elif bets and not job.plan.stages.book and counts.scored >= 20 and (low >= 0 or high <= 0):
        notes.append(
            f"{OWN} never change sign. If they are scores and not returns, centre them, or "
            "read the ranking or the portfolio card."
        )
    if outcome.longer:
        notes.append(
            f"The outcomes seem to span {outcome.longer} dates. That is more than the given "
            "horizon, which inflates Sharpe ratios. Leave out horizon to have it measured."
        )
    if job.date is None and (job.plan.daily_series or any(n.look_backs for n in job.plan.outputs)):
        notes.append("There are no dates, so each row counts as one, in the order given.")
    if "rolling" in views and not views["rolling"][model.name].groups:
        notes.append("There are fewer dates than the rolling window, so that view is empty.")
    return notes


def _options(study: Study) -> dict[str, Any]:
    """The settings as they were in effect."""
    columns = study.models[0].rows.columns
    found = {key: getattr(columns, key) for key in ("y_pred", "y_true", "date", "symbol")}
    overlaps = [outcome.overlap for outcome in study.models[0].meaning.outcomes]
    options = {"horizon": overlaps} | study.settings.chosen()
    options |= {"rolling": study.window(study.models[0])} if study.settings.rolling else {}
    return options | {key: value for key, value in found.items() if value}


def _resampling_options(scheme: Scheme | None, scanned: TrackSummary) -> dict[str, Any]:
    if scheme is None:
        return {}
    block = scheme.block(len(scanned.live))
    return {"resamples": scheme.resamples, "seed": scheme.seed, "block": block}
