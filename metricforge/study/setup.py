"""From a card, arguments and data to a study. Settings are resolved here, once."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from metricforge.cards.format import BASELINE
from metricforge.cards.loading import LoadedCard, Scorecard, load_card
from metricforge.cards.settings import VIEW_SETTINGS, Settings
from metricforge.data.readings import Number
from metricforge.data.roles import Finder
from metricforge.errors import MetricForgeError, suggest
from metricforge.io.table import Source
from metricforge.plan.building import baseline_rule, build_plan
from metricforge.plan.graph import below, of_kind
from metricforge.plan.nodes import DataColumn
from metricforge.plugin.definitions import definition_of
from metricforge.plugin.registry import Registry, load_registry
from metricforge.study.columns import MARGINS, SCORES, Reading
from metricforge.study.exposures import refuse_empty, with_columns_found
from metricforge.study.opening import Given, Opening
from metricforge.study.outcomes import WithPrices
from metricforge.study.study import Study
from metricforge.study.tracks import is_class_role

USUAL_CARD = "standard"
NAME = re.compile(r"\w+(\[[^]]*\])?")  # of a metric, or of a family's member
OTHER_ARGUMENTS = [
    "data",
    "card",
    "outcomes",
    "prices",
    "price",
    "date_format",
    "decimal",
    "sheet",
    "plugins",
    "findings",
    "threads",
    "block_rows",
    "client",
]


def resolve_card(card: Any, plugins: Any = ()) -> tuple[Registry, LoadedCard]:
    """The plugins and the card. A tagged function in a list of metrics is a plugin of its own."""
    several = isinstance(plugins, Iterable) and not isinstance(plugins, str)
    extra = list(plugins) if several else [] if plugins is None else [plugins]
    card = [card] if definition_of(card) else USUAL_CARD if card is None else card
    if isinstance(card, list | tuple):
        extra += [entry for entry in card if definition_of(entry)]
    registry = load_registry(extra)
    return registry, load_card(card, registry)


def with_options(loaded: LoadedCard, registry: Registry, options: Mapping[str, Any]) -> LoadedCard:
    options = {name: value for name, value in options.items() if value is not None}
    if not options:
        return loaded
    for name in (name for name, value in options.items() if getattr(value, "ndim", 0)):
        if hasattr(options[name], "iloc") or options[name].dtype.kind not in "OU":
            raise MetricForgeError(f"{name}= takes a number or a column's name, not its values.")
        options[name] = options[name].tolist()
    known = {*registry.options, *loaded.card.options}
    texts = " ".join(
        [*loaded.card.primitives.values(), *(f.formula for f in loaded.card.formulas.values())]
    )
    for name in options.keys() - known - set(re.findall(r"\w+", texts)):
        hint = suggest(name, [*known, *Settings.model_fields, *OTHER_ARGUMENTS])
        raise MetricForgeError(f"{name!r} is neither an argument nor a metric's option.{hint}")
    checked = Scorecard.checked({"options": loaded.card.options | dict(options)}, "An argument")
    return loaded.updated(options=checked.options)


def take_options(
    loaded: LoadedCard, registry: Registry, arguments: Mapping[str, Any]
) -> tuple[LoadedCard, dict[str, Any]]:
    """The card with the arguments that are options, and the rest: the settings that are given."""
    named = {n: v for n, v in arguments.items() if n in Settings.model_fields and v is not None}
    # Plugins often have an option of this name, and a single value is then theirs.
    is_theirs = "threshold" in registry.options or "threshold" in loaded.card.options
    if is_theirs and not isinstance(named.get("threshold"), Mapping):
        named.pop("threshold", None)
    options = {name: value for name, value in arguments.items() if name not in named}
    return with_options(loaded, registry, options), named


def settings_of(loaded: LoadedCard, given: Mapping[str, Any]) -> Settings:
    """The arguments over the card's defaults, with the views and intervals that its gates need."""
    card = loaded.card
    settings = Settings.checked(card.chosen() | dict(given), "An argument")
    gated = [gate.view for gate in card.gates if gate.by]
    if settings.baseline is None and any(gate.against == BASELINE for gate in card.gates):
        raise MetricForgeError(
            f'A gate has against = "{BASELINE}", so name one with baseline= or --baseline.'
        )
    if ["rolling"] in gated and settings.rolling is None:
        raise MetricForgeError('A gate has by = "rolling", so it needs a window. Set rolling.')
    views = [
        *(settings.by or []),
        *(view for view in gated if view not in (["rolling"], ["decay"])),
    ]
    needed: dict[str, Any] = {"by": [list(v) for v in dict.fromkeys(map(tuple, views))] or None}
    if settings.ci is None and any(gate.on != "value" and not gate.narrows for gate in card.gates):
        needed["ci"] = 0.95
    return settings.model_copy(update=needed)


def open_study(
    given: Given,
    registry: Registry,
    loaded: LoadedCard,
    settings: Settings,
    is_named: bool = True,
    any_shape: bool = False,
) -> Study:
    """Unless the card `is_named`, the one that suits the outcomes takes its place."""
    if given.prices is None and (settings.delay or given.price is not None):
        raise MetricForgeError("delay and price apply to outcomes from prices. Pass prices too.")
    opening, by = given.opening(settings), tuple(map(tuple, settings.by or ()))
    if not is_named and (usual := _usual_card(opening, settings, Reading(by=by))) != USUAL_CARD:
        loaded = with_options(load_card(usual, registry), registry, loaded.card.options)
    loaded = with_columns_found(loaded.updated(**settings.stages), opening)
    plan = build_plan(loaded, registry, None, opening.is_column, any_shape)  # its faults come first
    labelled = _has_labels(opening, settings, plan.inputs)
    rules = [baseline_rule(registry, n) for n in registry.baselines if n == settings.baseline]
    extra = tuple(node.stored for node in of_kind(DataColumn, [*plan.data_columns, *below(rules)]))
    reading = Reading(labelled, "class_true" in plan.inputs, extra, by)
    models, classes = opening.models(reading)
    for rows in (model.rows for model in models):
        if rows.columns.date is None and rows.columns.symbol and plan.daily_series:
            raise Finder(opening.source_of(rows)).no_dates()
    for rows in dict.fromkeys(model.rows for model in models) if plan.stages.neutral else ():
        refuse_empty(plan.stages.neutral, opening.source_of(rows), rows)
    study = Study(registry, loaded, settings, given.machine, opening.is_column, models, classes)
    if settings.baseline is not None and study.model(settings.baseline) not in models:
        return replace(study, models=[*models, study.model(settings.baseline)])
    return study


def study_again(
    study: Study, given: Given, card: Any, arguments: Mapping[str, Any], any_shape: bool = False
) -> Study:
    """Another study of the same data and models. Views, intervals and gates do not carry over."""
    is_name = isinstance(card, str) and card not in study.registry.cards and NAME.fullmatch(card)
    card = [card] if is_name or definition_of(card) else card
    is_list = isinstance(card, list | tuple)
    registry = study.registry.with_plugins(filter(definition_of, card if is_list else ()))
    loaded = load_card(card, registry)
    loaded = study.card.narrowed(loaded) if is_list else loaded.under(study.card)
    loaded, named = take_options(loaded, registry, arguments)
    named |= {k: None for k, v in arguments.items() if v is None and k in Settings.model_fields}
    kept = {k: v for k, v in study.settings.chosen().items() if k not in VIEW_SETTINGS}
    settings = settings_of(loaded, kept | named)
    again = open_study(given, registry, loaded, settings, any_shape=any_shape)
    if named.keys() & {"y_pred", "model"}:
        return again
    wanted = [*(model.name for model in study.models), *filter(None, [settings.baseline])]
    return replace(again, models=[*map(again.model, dict.fromkeys(wanted))])


def _says_classifier(settings: Settings) -> bool:
    return bool(settings.classes or settings.proba) or settings.threshold is not None


def _has_scores(source: Source) -> bool:
    return any(name.startswith((SCORES, MARGINS)) for name in source.names)


def _has_labels(opening: Opening, settings: Settings, needs: frozenset[str]) -> bool:
    """Whether the models are classifiers. With a band, numbers as predictions are a regressor's."""
    if settings.classes or settings.proba or settings.returns:
        return True
    if settings.band is None:
        return _says_classifier(settings) or any(map(is_class_role, needs))
    source = next(iter(opening.sources.values()))
    if settings.y_pred or not _has_scores(source):
        return False
    predicted = Finder(source).role("y_pred", None)
    return predicted is None or source.holds_text(predicted)


def _usual_card(opening: Opening, settings: Settings, reading: Reading) -> str:
    """The card that suits the outcomes."""
    if settings.band is not None and _has_labels(opening, settings, frozenset()):
        return "classification"
    if settings.returns is not None:
        return "standard"
    if _says_classifier(settings) or settings.outcome == "class":
        is_priced = any(isinstance(source, WithPrices) for source in opening.sources.values())
        return "standard" if is_priced else "classification"
    has_scores = any(map(_has_scores, opening.sources.values()))
    try:
        models = opening.models(reading)[0]
    except MetricForgeError:
        if not has_scores:
            raise
        return "classification"  # labels in words, or scores alone
    outcomes = [model.meaning.outcomes[0] for model in models]
    for model, outcome in zip(models, outcomes, strict=True):
        if outcome.kind == "price" and not outcome.to_returns:
            raise MetricForgeError(
                f"Column {outcome.column!r} of {model.rows.label} looks like prices, which "
                'any forecast of "no change" would seem to predict. Pass outcome="price" '
                "(--outcome price) to score the returns that they imply, or "
                'outcome="score" or "return" to score them as they are.'
            )
    first, outcome = models[0], outcomes[0]
    if settings.band is not None:
        return "classification"
    if not all(each.unfit for each in outcomes):
        return "standard"
    survey = first.rows.survey
    if has_scores and survey.extent(Number(outcome.column)).is_whole:
        return "classification"
    if outcome.has_direction:
        calls = survey.extent(Number(first.prediction))
        are_codes = calls.is_whole and -1 <= calls.low <= calls.high <= 1
        return "classification" if are_codes else "standard"
    if outcome.kind == "class":
        return "classification"
    symbol = first.rows.columns.symbol
    return "ranking" if symbol and first.rows.backend.labels(symbol)[1:] else "regression"
