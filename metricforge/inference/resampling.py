"""Every metric's value on each resample of some groups."""

from dataclasses import dataclass

import numpy as np

from metricforge.arrays import Array, has_nan
from metricforge.engine.finish.batch import Batch, Resamples
from metricforge.engine.finish.draws import Draws
from metricforge.engine.finish.views import Layout
from metricforge.inference.blocks import Scheme
from metricforge.inference.folds import Folds
from metricforge.inference.shares import pulls
from metricforge.plan.graph import below, of_kind
from metricforge.plan.nodes import Node, Reduction, Series, Sorted
from metricforge.plugin.definitions import Interval
from metricforge.progress import progress
from metricforge.threads import in_order

WORKING_ELEMENTS = 500_000
STRETCHES = 4
MOST_ROWS_REDRAWN = 10_000  # a thousand times; beyond that, a few folds give the spread
# An interval is withheld if more than this share of the resamples leave the metric undefined.
MOST_UNDEFINED = 0.05
UNSTABLE = "it is undefined in too many resamples"


@dataclass(frozen=True)
class Spread:
    """`values` is metrics by groups, and `draws` metrics by resamples by groups.

    `factor` and `freedom` are the draws' correction, shaped like `values`. `withheld` gives the
    reason for each metric and group that has no valid draws, and is empty text elsewhere.

    The last two are NaN unless a metric declares the `interval` that needs them. `stretches` is a
    scale's value on consecutive parts of the dates, laid out like `draws`. `pulls` is how far a
    few more rows could move a share down and up: metrics by those two by groups.
    """

    values: Array
    draws: Array
    factor: Array
    freedom: Array
    withheld: Array
    dates: Array  # how many each group has scored
    stretches: Array
    pulls: Array


def resample(
    layout: Layout,
    groups: Array,
    scheme: Scheme,
    stream: int = 0,
    threads: int = 1,
    paired: bool = False,
    values: Array | None = None,
) -> Spread:
    """The groups must have equally many dates, and one horizon. A pair needs only the draws.

    `values` are the metrics' own, where those are known.
    """
    plan = layout.job.plan
    with np.errstate(all="ignore"):
        batch = Batch(layout, groups)
        values = batch.numbers(plan.outputs) if values is None else values
        dates = batch.states.groups.longest
        scored = batch.states.groups.sum(batch.states[plan.scored_rows.number][0] > 0)
        fewest = max(scheme.fewest_dates(), 3 * scheme.block(dates))
        draws = np.full((len(values), scheme.resamples, len(groups)), np.nan)
        stretches, pulled = (np.full((len(values), n, len(groups)), np.nan) for n in (STRETCHES, 2))
        factor, freedom = (np.tile(a, (len(values), 1)) for a in scheme.correction(dates, scored))
        valid = [i for i, node in enumerate(plan.outputs) if not node.no_interval]
        valid = [i for i in valid if not np.isnan(values[i]).all()]
        if valid and (scored >= fewest).any():
            folds = Folds.of(dates, scheme)
            if folded := _folded(batch, valid, values, folds, threads):
                rows, of_folds = [*folded], np.stack([*folded.values()])
                draws[rows] = folds.resamples(values[rows], of_folds, scheme, stream)
                factor[rows], freedom[rows] = folds.correction(scheme, scored)
            if drawn := [row for row in valid if row not in folded]:
                nodes = [plan.outputs[row] for row in drawn]
                draws[drawn] = _draw(batch, nodes, scheme.draws(dates, stream), threads)
            alone = [] if paired else valid
            if scales := _declaring("scale", plan.outputs, alone):
                parts = Draws.stretches(dates, STRETCHES)
                stretches[list(scales)] = _draw(batch, list(scales.values()), parts, threads)
            if shares := _declaring("share", plan.outputs, alone):
                pulled[list(shares)] = pulls(batch, list(shares.values()), scheme)
    withheld = np.full(values.shape, "", dtype=object)
    withheld[undefined(draws) / scheme.resamples > MOST_UNDEFINED] = UNSTABLE
    withheld[:, scored < fewest] = f"too few dates, it needs {fewest}"
    for row, node in zip(withheld, plan.outputs, strict=True):
        if node.no_interval:
            row[:] = node.no_interval
    return Spread(values, draws, factor, freedom, withheld, scored, stretches, pulled)


def _folded(
    batch: Batch, among: list[int], values: Array, folds: Folds, threads: int
) -> dict[int, Array]:
    """The metrics of many whole rows on each fold, but for those that a fifth leaves undefined."""
    plan = batch.layout.job.plan
    rows = [row for row in among if plan.metrics[row].keeps_rows]
    if not rows or len(batch.layout.kept.rows or ()) <= MOST_ROWS_REDRAWN:
        return {}
    found = _draw(batch, [plan.outputs[row] for row in rows], folds.draws(), threads)
    whole = (np.isnan(found).any(axis=1) == np.isnan(values[rows])).all(axis=1)
    return {row: own for row, own, is_whole in zip(rows, found, whole, strict=True) if is_whole}


def _declaring(interval: Interval, nodes: list[Node], among: list[int]) -> dict[int, Node]:
    return {i: nodes[i] for i in among if nodes[i].declared.interval == interval}


def _draw(batch: Batch, nodes: list[Node], draws: Draws, threads: int) -> Array:
    """Resamples go a few at a time where each needs a copy of the series or of whole rows."""
    heavy = [node for node in below(nodes) if isinstance(node, Series | Sorted)]
    bins = max([1, *(node.bins for node in of_kind(Reduction, below(nodes)))])
    sizes = [len(draws.starts) * batch.size * bins // 64]
    sizes += in_order(
        lambda n: batch.daily.size if isinstance(n, Series) else len(batch.value(n).order),
        heavy,
        threads,
    )
    step = max(1, WORKING_ELEMENTS // max(1, *sizes))
    slots: dict[Node, Array] = {}

    def work(start: int) -> Array:
        with np.errstate(all="ignore"):
            return Resamples(batch, draws.some(slice(start, start + step)), slots).numbers(nodes)

    pieces, starts = [], range(0, len(draws), step)
    with progress("Resampling", len(starts)) as advance:
        for piece in in_order(work, starts, threads):
            pieces.append(piece)
            advance(1)
    whole = np.concatenate(pieces, axis=1) if pieces[1:] else pieces[0]
    return whole.reshape(len(nodes), len(draws), batch.size)


def undefined(draws: Array) -> Array:
    """How many of the resamples have no value: metrics by groups."""
    counts = np.zeros(draws.shape[::2], np.intp)
    for own, table in zip(counts, draws, strict=True):
        if has_nan(table):  # few have
            own += np.isnan(table).sum(axis=0, dtype=np.int32)
    return counts


def variance(draws: Array) -> Array:
    """Over the resamples that have a value. `np.nanvar` would warn where none has."""
    count = (draws == draws).sum(axis=1, keepdims=True)
    offsets = draws - np.nansum(draws, axis=1, keepdims=True) / count
    return np.asarray(np.nansum(offsets * offsets, axis=1) / count[:, 0])


def student_quantile(freedom: Array, level: float) -> Array:
    from scipy.special import stdtrit

    quantile: Array = stdtrit(freedom, (1 + level) / 2)
    return quantile


def widening(spread: Spread, level: float) -> Array:
    """How much wider than the resamples' own percentiles an honest interval is."""
    from statistics import NormalDist

    normal = NormalDist().inv_cdf((1 + level) / 2)
    wider: Array = spread.factor * student_quantile(spread.freedom, level) / normal
    return wider
