"""Calling a node's function, and holding its author to the contract."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metricforge.arrays import read_only
from metricforge.errors import MetricForgeError
from metricforge.plan.nodes import Call, Level


def call(node: Call, args: Sequence[Any], size: int) -> Any:
    """A read-only array of `size` booleans or float64, unless the node may be anything.

    What a masked array masks is NaN.
    """
    options = node.options
    if count := len(node.columns):
        args, options = (
            args[:-count],
            {**options, **dict(zip(node.columns, args[-count:], strict=True))},
        )
    try:
        value = node.function(*args, **options)
    except MetricForgeError as error:
        raise _fault(node, f"refuses the data: {error}") from None
    except Exception as error:
        wrote = "read-only" in str(error)
        hint = " Its arrays are shared: make a new one instead of writing to them." * wrote
        raise _fault(node, f"raised {type(error).__name__}: {error}.{hint}") from error
    is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
    if is_subclass and isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "bfiu":
        value = (np.where(value.mask, np.nan, value.data) if value.mask.any() else value.data)[()]
    if node.any_shape or node.level is Level.CONSTANT:
        return read_only(value) if isinstance(value, np.ndarray) else value
    try:
        array = np.asarray(value)
    except ValueError:  # a ragged sequence
        array = np.asarray(None)
    if array.dtype.kind not in "bfiu":
        raise _fault(node, f"returned {type(value).__name__} of {array.dtype}, not numbers.")
    if array.shape != (size,):
        raise _fault(
            node,
            f"returned the shape {array.shape}. It must give one value for each "
            f"{node.level.value}: here, the shape ({size},).",
        )
    if array.dtype.kind != "b" or node.level is Level.GROUP:
        array = array.astype(np.float64, copy=False)
    return read_only(array)


def _fault(node: Call, what: str) -> MetricForgeError:
    owner = "the formula" if node.plugin is None else f"in the plugin {node.plugin!r},"
    return MetricForgeError(f"{owner[0].upper()}{owner[1:]} {node.label!r} {what}")
