"""Binding a plan's inputs to one model's columns, for returns and for classes alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metricforge.arrays import Array
from metricforge.cards.settings import Settings
from metricforge.data.classes import BANDED, Classes
from metricforge.data.readings import ClassNumber, Identity, Number
from metricforge.engine.bindings import Binding, Computed, applied, on_dates_of, previous, within
from metricforge.engine.job import Track
from metricforge.errors import MetricForgeError, listing
from metricforge.plan.graph import below, of_kind
from metricforge.plan.inputs import (
    KNOWN_OUTCOME,
    LONG,
    POSITION,
    PROBABILITY,
    SCORE,
    SIGNAL,
    SYMBOL,
)
from metricforge.plan.nodes import DataColumn, Node
from metricforge.plan.operators import repeated
from metricforge.plan.plan import Plan
from metricforge.study.calling import banded, likeliest, recoded, thresholded, thresholds_by_class
from metricforge.study.columns import Roles
from metricforge.study.meaning import UNKNOWN_OVERLAP, Meaning, Outcome
from metricforge.study.staging import Staging


def is_class_role(role: str) -> bool:
    return role in ("class_true", "class_pred") or role.startswith((SCORE, PROBABILITY))


@dataclass(frozen=True)
class Binder:
    meaning: Meaning
    place: int  # among the outcome columns
    classes: Classes | None
    settings: Settings
    plan: Plan

    @cached_property
    def needs(self) -> frozenset[str]:
        needs = self.plan.inputs
        return needs | {"y_pred"} if needs & {SIGNAL, POSITION} else needs

    @property
    def columns(self) -> Roles:
        return self.meaning.columns

    @property
    def outcome(self) -> Outcome:
        return self.meaning.outcomes[self.place]

    def track(self, name: str, prediction: str, naive: Node | None) -> Track:
        """`prediction` is a column, or "" where scores decide. `naive` replaces it by a rule."""
        bind = self._classifier if self.columns.labelled else self._regressor
        roles, required, given = bind(prediction, naive)
        if self.meaning.is_sparse:
            required += (
                on_dates_of(self.columns.values(self.columns.prediction(prediction), self.classes)),
            )
        roles |= self._data_columns(self.plan.data_columns, required[0])
        staged, universe = self._staged(roles, roles.get(SIGNAL, given), naive)
        roles |= staged
        predicted = staged.get("y_pred", given)
        if self.settings.band is not None and not self.columns.labelled:
            roles |= self._bands(roles["y_pred"], roles["y_true"], self.settings.band)
        absent = {role: _why_absent(role) for role in sorted(self.needs) if role not in roles}
        absent = {role: why for role, why in absent.items() if is_class_role(role)}
        roles |= dict.fromkeys(absent, applied(repeated, required[0], value=np.nan))
        used = {role: binding for role, binding in roles.items() if role in self.needs}
        scores = [b for role, b in used.items() if role.startswith((SCORE, PROBABILITY))]
        expected = [n for n in within(scores) if isinstance(n, Number) and self.columns.labelled]
        return Track(
            used,
            required + universe,
            name,
            predicted,
            overlap=self.outcome.overlap or 1,
            periods_per_year=self.meaning.periods_per_year or np.nan,
            absent=absent | ({} if self.outcome.overlap else {"horizon": UNKNOWN_OVERLAP}),
            unfit=self.outcome.unfit,
            expected=tuple(expected),
            universe=universe,
            given=() if predicted == given else (given,),
        )

    def _staged(
        self, roles: dict[str, Binding], given: Binding, naive: Node | None
    ) -> tuple[dict[str, Binding], tuple[Binding, ...]]:
        """The roles that the stages fill, and the universe. A baseline is its own signal."""
        weight = (weight_of(self.columns),) if self.columns.weight else ()
        staging = Staging(self.plan.stages, roles, self.outcome.overlap, weight)
        universe = staging.universe(given)
        signal = given if naive or "y_pred" not in roles else staging.signal(given, universe)
        staged = {} if signal == given else {"y_pred": signal, SIGNAL: signal}
        if POSITION in self.needs:
            evenly = self.plan.stages.rule is self.plan.stages.even_rule
            evenly |= naive is not None and LONG in naive.inputs
            side = staged.get("y_pred", roles["y_pred"])
            staged[POSITION] = staging.position(side if evenly else signal, universe, evenly)
        return staged, universe

    def _data_columns(self, nodes: Iterable[Node], like: Binding) -> dict[str, Binding]:
        """The columns that formulas name, as the data spells them."""
        roles: dict[str, Binding] = {}
        for node in of_kind(DataColumn, nodes):
            column = self.columns.extra.get(node.stored.column, node.stored.column)
            is_lone = node.stored == Identity(SYMBOL) and self.columns.symbol is None
            own = applied(repeated, like, value=0.0) if is_lone else None
            roles[node.role] = own or replace(node.stored, column=column)
        return roles

    def _naive(self, rule: Node, outcome: Binding, long: Callable[[], float]) -> Binding:
        read = {node.stored.column for node in of_kind(DataColumn, below([rule]))}
        if unread := read - self.columns.extra.keys():
            raise MetricForgeError(f"{rule.label} reads {listing(unread)}, so pass it to evaluate.")
        roles = self._data_columns(below([rule]), outcome)
        if LONG in rule.inputs:
            roles[LONG] = applied(repeated, outcome, value=float(long()))
        if KNOWN_OUTCOME in rule.inputs:
            if self.outcome.overlap is None:
                why = f"The baseline {rule.label} could see the future: {UNKNOWN_OVERLAP}."
                raise MetricForgeError(why)
            roles[KNOWN_OUTCOME] = previous(outcome, self.outcome.known_after)
        return Computed.of(rule, roles, overlap=self.outcome.overlap or 1)

    def _as_return(self, column: str) -> Binding:
        if not self.outcome.to_returns:
            return Number(column)
        mend = 'Prices are above 0. If these are not prices, leave out outcome="price".'
        prices = Number(self.outcome.column, np.finfo(float).tiny, np.inf, "no price", mend)
        own = prices if column == prices.column else Number(column)
        return applied(_gain, own, previous(prices, self.outcome.known_after))

    def _regressor(
        self, prediction: str, naive: Node | None
    ) -> tuple[dict[str, Binding], tuple[Binding, ...], Binding]:
        y_true = self._as_return(self.outcome.column)
        y_pred = self._naive(naive, y_true, lambda: 1) if naive else self._as_return(prediction)
        if self.settings.band is None and any(map(is_class_role, self.needs)):
            raise MetricForgeError("This needs classes. For a regression model, pass band=.")
        return {"y_pred": y_pred, SIGNAL: y_pred, "y_true": y_true}, (y_true,), y_pred

    def _bands(self, y_pred: Binding, y_true: Binding, band: list[float]) -> dict[str, Binding]:
        if why := self.outcome.unfit.get("directions"):
            raise MetricForgeError(f"band= turns returns into classes, but {why}.")
        if self.settings.threshold is not None:
            raise MetricForgeError(
                "threshold= applies to a classifier's scores. A regressor's threshold is the "
                "first of two widths: band=(prediction's, outcome's)."
            )
        return {
            "class_pred": banded(y_pred, band[0], BANDED),
            "class_true": banded(y_true, band[-1], BANDED),
            SCORE + "buy": y_pred,
            SCORE + "sell": applied(np.negative, y_pred),
            SCORE + "no_action": applied(_nearness_to_zero, y_pred),
        }

    def _classifier(
        self, prediction: str, naive: Node | None
    ) -> tuple[dict[str, Binding], tuple[Binding, ...], Binding]:
        columns, classes = self.columns, self.classes
        assert classes is not None
        roles = {} if naive else self._scores(columns.proba[prediction], classes)
        required: list[Binding] = []
        if columns.y_true:
            roles["class_true"] = ClassNumber(columns.y_true[self.place], classes.keys)
        elif self.settings.band is not None:
            roles["class_true"] = banded(
                Number(str(columns.returns)), self.settings.band[0], classes
            )
        repeats = naive is not None and KNOWN_OUTCOME in naive.inputs
        if "class_true" in self.needs or repeats or not columns.returns:
            if "class_true" not in roles:
                raise MetricForgeError(
                    "This needs the true classes. Name them with y_true=, or make them from the "
                    "returns with band=."
                )
            required.append(roles["class_true"])
        if self.needs & {"y_pred", "y_true"} or not required:
            if columns.returns is None:
                raise MetricForgeError(
                    "This needs returns, and the data has only classes. Name a column of returns "
                    "with returns= or --returns, or keep to the classification card's metrics."
                )
            roles["y_true"] = Number(columns.returns)
            required.append(roles["y_true"])
        if naive:
            called = self._naive(naive, required[0], lambda: classes.place("buy"))
        else:
            called = self._called(prediction, roles, classes)
        roles["class_pred"] = called
        if "y_pred" in self.needs:
            roles["y_pred"] = recoded(called, classes.sides())
            roles[SIGNAL] = _buy_less_sell(roles, classes)
        return roles, tuple(required), called

    def _scores(self, proba: dict[str, str], classes: Classes) -> dict[str, Binding]:
        if "" in proba:
            if sorted(classes.keys) != ["0", "1"]:
                raise MetricForgeError(
                    f"Which of {listing(classes.names)} the score {proba['']!r} is for is never "
                    "guessed. Pass proba={class: column}, or --proba CLASS=COLUMN."
                )
            proba = {classes.names[classes.keys.index("1")]: proba[""]}
        by_class = {classes.names[classes.place(name)]: column for name, column in proba.items()}
        if len(by_class) < len(proba):
            raise MetricForgeError(f"Two of the scores {listing(proba)} are for one class.")
        roles: dict[str, Binding] = {}
        mend = "log_loss and brier need probabilities; for other scores, exclude those metrics."
        for name, column in by_class.items():
            roles[SCORE + name] = Number(column)
            if self.columns.probabilities:
                roles[PROBABILITY + name] = Number(column, 0, 1, "a probability outside 0..1", mend)
        if len(classes.names) == 2 and len(by_class) == 1:
            (given,), (other,) = by_class, set(classes.names) - by_class.keys()
            roles[SCORE + other] = applied(np.negative, roles[SCORE + given])
            if self.columns.probabilities:
                roles[PROBABILITY + other] = applied(_complement, roles[PROBABILITY + given])
        return roles

    def _called(self, prediction: str, roles: dict[str, Binding], classes: Classes) -> Binding:
        """The predicted label or else the highest score, and then the thresholds."""
        proba, threshold = self.columns.proba[prediction], self.settings.threshold
        is_lone = self.columns.probabilities and len(proba) < len(classes.names)
        kind = PROBABILITY if is_lone else SCORE
        scores = {name: roles[kind + name] for name in classes.names if kind + name in roles}
        called: Binding | None = None
        if self.columns.kinds.get(prediction) == "label":
            called = ClassNumber(prediction, classes.keys)
        elif not self.needs & {"class_pred", "y_pred"}:
            return next(binding for role, binding in roles.items() if role.startswith(SCORE))
        elif len(scores) == len(classes.names):
            called = likeliest([*scores.values()])
        if threshold is not None:
            given = [name for name in scores if isinstance(roles[SCORE + name], Number)]
            by_class = thresholds_by_class(threshold, given, classes)
            return thresholded(by_class, scores, called, classes)
        if called is None:
            unscored = [name for name in classes.names if name not in scores]
            raise MetricForgeError(
                f"Without predicted labels the highest score decides, and {listing(unscored)} "
                "has none. Add it to proba=, name the predicted labels with y_pred=, or set "
                "threshold=."
            )
        return called


def weight_of(columns: Roles) -> Number:
    return Number(str(columns.weight), 0, np.inf, "a negative weight", "A weight is 0 or more.")


def _buy_less_sell(roles: dict[str, Binding], classes: Classes) -> Binding:
    """A classifier's signal. Without the scores of its sides, that is the side it calls."""
    sides = {name: side for name, side in zip(classes.names, classes.sides(), strict=True) if side}
    if not all(SCORE + name in roles for name in sides):
        return roles["y_pred"]
    is_lone = any(isinstance(roles.get(PROBABILITY + name), Computed) for name in sides)
    scores = [roles[(PROBABILITY if is_lone else SCORE) + name] for name in sides]
    return applied(_signed_sum, roles["y_pred"], *scores, signs=tuple(sides.values()))


def _signed_sum(called: Array, *scores: Array, signs: tuple[float, ...]) -> Array:
    return sum((sign * score for sign, score in zip(signs, scores, strict=True)), 0 * called)


def _why_absent(role: str) -> str:
    if role.startswith(SCORE):
        return "it needs the class's scores (proba), never hard labels"
    return "it needs a probability for every class (proba)"


def _gain(price: Array, before: Array) -> Array:
    return price / before - 1


def _nearness_to_zero(values: Array) -> Array:
    return np.copysign(values, -1.0)


def _complement(probability: Array) -> Array:
    return 1 - probability
