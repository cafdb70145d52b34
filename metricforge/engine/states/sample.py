"""The values that one state reduces, and which of them count."""

from collections.abc import Sequence

import numpy as np

from metricforge.arrays import Array, as_floats
from metricforge.engine.groups import Groups
from metricforge.plan.nodes import Gathering
from metricforge.threads import lazy


class Sample:
    def __init__(
        self,
        operands: Sequence[Array],
        mask: Array | None,
        weights: Array | None,
        is_row: Array | None = None,
    ) -> None:
        """Where `is_row` is false stands an exit, which adds to a total but to no count."""
        self.is_row = is_row
        self.operands = operands
        self.mask = mask
        self.weights = weights
        self.is_checked = False  # whether `known` has been reduced, and gave no NaN
        self._cleaned: Sample | None = None

    @classmethod
    def of(cls, node: Gathering, args: list[Array], weights: Array | None) -> "Sample":
        """`args` are the values of a state's or a sort's operands, and then of its `where`."""
        count, mask = node.operands, None
        if args[count:]:
            mask = args[count] if args[count].dtype.kind == "b" else np.abs(args[count]) > 0
        return cls(args[:count], mask, weights if node.weighted else None)

    @property
    def known(self) -> "Sample":
        """Without the rows that are known by now to hold NaN."""
        return self._cleaned or self

    @property
    def without_nan(self) -> "Sample":
        """Without the rows where an operand is NaN. The rows left out hold 0, never infinity."""
        if self._cleaned is None:
            doubtful = [
                v for v in self.operands if v.dtype.kind == "f" and not np.isfinite(v.sum())
            ]
            if not doubtful:
                return self
            masks = [values == values for values in doubtful]
            mask = np.logical_and.reduce(masks if self.mask is None else [*masks, self.mask])
            operands, left_out = [values.copy() for values in self.operands], np.flatnonzero(~mask)
            for values in operands:
                values[left_out] = 0
            self._cleaned = Sample(operands, mask, self.weights, self.is_row)
        return self._cleaned

    @lazy
    def _factor(self) -> Array | None:
        """Multiplying by a mask is far faster than indexing by it."""
        if self.mask is None:
            return self.weights
        return as_floats(self.mask) if self.weights is None else self.weights * self.mask

    def count(self, groups: Groups) -> Array:
        as_bytes = self.weights is None and not groups.scatters
        counted = self.mask if as_bytes else self._factor
        if self.is_row is not None:
            counted = self.is_row if counted is None else counted * self.is_row
        return groups.counts if counted is None else groups.sum(counted)

    def total(self, groups: Groups) -> Array:
        """The weighted sum of the operand, or of the product of two."""
        if len(self._terms) == 2 and groups.is_table:
            return groups.dot(*self._terms)
        return groups.sum(self._product)

    @lazy
    def _terms(self) -> list[Array]:
        terms = [*self.operands, *([] if self._factor is None else [self._factor])]
        return [terms[0], terms[1] * terms[2]] if len(terms) == 3 else terms

    @lazy
    def _product(self) -> Array:
        first, *others = self._terms
        return first * others[0] if others else first

    def kept(self, groups: Groups) -> tuple[Groups, list[Array], Array | None]:
        """The groups, operands and weights without the rows that do not count."""
        operands = [as_floats(values) for values in self.operands]
        if self.mask is None:
            return groups, operands, self.weights
        index = np.flatnonzero(self.mask)
        weights = None if self.weights is None else self.weights.take(index)
        return groups.subset(index), [values.take(index) for values in operands], weights
