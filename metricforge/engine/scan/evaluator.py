"""Computes the row and daily nodes of one block for one track, each node once."""

from collections.abc import Hashable
from itertools import product
from typing import Any

import numpy as np

from metricforge.arrays import Array, read_only
from metricforge.engine.bindings import Cast
from metricforge.engine.calls import call
from metricforge.engine.job import RowKey, Track
from metricforge.engine.scan.arrangement import Cut
from metricforge.engine.scan.book import Book
from metricforge.engine.scan.carrying import kept_since, period_starts, trailing_sum
from metricforge.engine.scan.rows import Rows
from metricforge.engine.section import Section
from metricforge.engine.states import reducers
from metricforge.engine.states.bundles import bundled, is_worth_bundling
from metricforge.engine.states.reducers import State
from metricforge.engine.states.sample import Sample
from metricforge.plan.nodes import (
    Call,
    CrossSection,
    Earlier,
    Finish,
    Input,
    KeptSince,
    Level,
    LookBack,
    Node,
    PeriodStart,
    Previous,
    Reduction,
    Setting,
    Trailing,
    number_of,
)


class Evaluator:
    """Works on `rows`. A node of live rows goes to `live`, and one that sees exits to `book`.

    Each of those is this one, where no row abstains or no symbol exits.
    """

    def __init__(self, rows: Rows, cast: Cast, name: Hashable) -> None:
        """`name` keeps its look-backs apart from others in the history."""
        self.rows, self.cast, self._name = rows, cast, name
        self.live: Evaluator | None = None
        self.book: Evaluator | None = None
        # Keyed by node and by whatever else its value depends on.
        self._known: dict[tuple[Node, Any], Any] = {}
        self._peers: dict[RowKey, Array] = {}

    def _owner(self, node: Node) -> "Evaluator":
        if not node.live:
            return self
        # Only a sum has a place for what is no row.
        with_exits = node.sees_exits and (not isinstance(node, Reduction) or node.reducer == "sums")
        if with_exits and (self.book or isinstance(self.rows, Book)):
            return self.book or self
        return self.live or self

    def inherit(self, other: "Evaluator") -> None:
        """Take over what the track before computed from columns that this one shares."""
        if other.rows is not self.rows or other.live or self.live:
            return
        changed = self.cast.differences(other.cast)
        self._known = {
            key: value
            for key, value in other._known.items()
            if changed.isdisjoint(key[0].inputs) and not key[0].look_backs
        }

    def value(self, node: Node, key: RowKey) -> Any:
        """Ranks are taken within the groups of `key`; other primitives serve all keys."""
        name = (node, key if node.cross_sectional or node.level is Level.DAILY else None)
        if name not in self._known:
            self._known[name] = self._compute(node, key)
        return self._known[name]

    def column(self, node: Node, key: RowKey) -> Array:
        value = self.value(node, key)
        return np.full(self.rows.size, float(value)) if node.level is Level.CONSTANT else value

    def state(self, node: Reduction, key: RowKey, cut: Cut) -> State:
        state: State | None = self._known.get((node, cut))
        if state is None:
            if node.live and (owner := self._owner(node)) is not self:
                return owner.state(node, key, cut)
            state = self._known[node, cut] = self._reduced(node, key, cut)
        return state

    def _reduced(self, node: Reduction, key: RowKey, cut: Cut) -> State:
        """Sums of the whole block need no pass of their own if those of some parts are known."""
        if cut.groups.size == 1 and node.reducer == "sums" and not node.cross_sectional:
            for finer in self.rows.arrangement.cuts:
                if (parts := self._known.get((node, finer))) and not finer.groups.singletons:
                    return tuple(np.add.reduce(part, keepdims=True) for part in parts)
        return reducers.start(node, self.rows.within(cut.groups), self._sample(node, key))

    def bundle(self, nodes: list[Reduction], key: RowKey, cut: Cut) -> None:
        """Work out these sums together, where that is faster."""
        owner = self._owner(nodes[0])
        groups = owner.rows.within(cut.groups)
        if (nodes[0], cut) not in owner._known and is_worth_bundling(groups, owner.rows.size):
            states = bundled(groups, [owner._sample(node, key) for node in nodes])
            owner._known |= {(node, cut): state for node, state in zip(nodes, states, strict=False)}

    def _sample(self, node: Reduction, key: RowKey) -> Sample:
        name = (node, key if node.cross_sectional else None)
        sample: Sample | None = self._known.get(name)
        if sample is None:
            args = [self.column(arg, key) for arg in node.args]
            sample = self._known[name] = Sample.of(node, args, self.rows.weights)
            sample.is_row = self.rows.is_row if isinstance(self.rows, Book) else None
        return sample

    def forget(self, nodes: list[Node], keys: list[RowKey]) -> None:
        """Free these nodes' arrays, so that the next ones reuse memory that is still in cache."""
        for known in (own._known for own in (self, self.live, self.book) if own):
            for name in product(nodes, (None, *keys)):
                known.pop(name, None)

    def _compute(self, node: Node, key: RowKey) -> Any:
        rows = self.rows
        if node.level is Level.ROW and not rows.size:
            return np.empty(0)
        if (owner := self._owner(node)) is not self:
            return self._taken_from(owner, owner.value(node, key))
        match node:
            case Call(level=Level.DAILY):
                return self._daily(node, key)
            case Call():
                return call(node, [self.value(arg, key) for arg in node.args], rows.size)
            case Input(role=role):
                return rows.read(self.cast.roles[role], role)
            case Setting():
                return self.cast.setting(node.label)
            case CrossSection():
                return Section(rows.within(rows.cut(key, True).groups), rows.weights)
            case Finish():
                state = self.state(node.reduction, key, rows.cut(key, True))
                return read_only(reducers.finish(node, state))
            case LookBack():
                entry = (self._name, node.number, key if node.cross_sectional else ())
                return read_only(
                    self._look_back(node, [self.value(a, key) for a in node.args], entry)
                )
        return number_of(node)

    def _look_back(self, node: LookBack, args: list[Array], entry: Hashable) -> Array:
        match node, args:
            case Previous(steps=steps), [values]:
                return self.rows.look_back(values, steps, entry)
            case Earlier(), [values]:
                return self.rows.look_back(values, self.cast.steps, entry)
            case Earlier(), [values, dates]:
                return self.rows.look_back_by_date(values, dates, self.cast.steps, entry)
            case Trailing(dates=count), [values, dates]:
                return trailing_sum(self.rows, values, dates, count, entry)
            case PeriodStart(period=period), [values]:
                return period_starts(self.rows, values, period, entry)
            case KeptSince(), [values, starts]:
                return kept_since(self.rows, values, starts, entry)
        return self.rows.date_numbers(entry)

    def peers(self, key: RowKey) -> Array:
        """Whether each date of each group has two or more rows."""
        if key not in self._peers:
            groups = self.rows.within(self.rows.cut(key, True).groups)
            self._peers[key] = (
                np.zeros(groups.size, bool) if groups.singletons else groups.sizes > 1
            )
        return self._peers[key]

    def _daily(self, node: Call, key: RowKey) -> Array:
        size = self.rows.cut(key, True).groups.size
        if node.skips_lone_symbols and not self.peers(key).any():
            return np.broadcast_to(np.nan, size)
        values: Array = call(node, [self.value(arg, key) for arg in node.args], size)
        if node.compares_symbols and not self.peers(key).all():
            return read_only(np.where(self.peers(key), values, np.nan))
        return values

    def _taken_from(self, owner: "Evaluator", values: Array) -> Array:
        """The owner's values for these rows."""
        if isinstance(self.rows, Book):
            return self.rows.with_exits(values.astype(np.float64), np.nan)
        if self.live is None:
            assert isinstance(owner.rows, Book)
            return read_only(values[owner.rows.is_row])
        assert isinstance(self.cast, Track)
        return read_only(values[~np.isnan(owner.rows.read(self.cast.prediction))])
