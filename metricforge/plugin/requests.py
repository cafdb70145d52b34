"""What a plugin function asks for, written as the default of a parameter.

An operand is a primitive's name or any formula, such as `"abs(y_true)"`. Reductions are weighted,
and skip the rows where an operand is NaN. Over a daily series they run across its dates.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from metricforge.arrays import Array

RowSet = Literal["scored", "live"]


@dataclass(frozen=True)
class Request:
    """A function of the formula language, with its operands still as text."""

    function: str
    operands: tuple[str, ...]
    where: str | None = None
    keywords: dict[str, Any] = field(default_factory=dict)


def need(formula: str, **options: Any) -> Any:
    """The value of a name or formula, with these options set for it."""
    return Request("need", (formula,), keywords=options)


def each(family: str) -> Any:
    """Every member of a family such as `precision`, as an array of members by groups."""
    return Request("each", (family,))


def previous(of: str, steps: int = 1) -> Any:
    """The same symbol's value `steps` of its rows earlier; NaN where it has none."""
    return Request("previous", (of,), keywords={"steps": steps})


def earlier(of: str) -> Any:
    """The same symbol's value one horizon of dates earlier; NaN where it had no row then."""
    return Request("earlier", (of,))


def sum(of: str, where: str | None = None, *, rows: RowSet = "scored") -> Any:
    """The total; 0 over no rows."""
    return Request("sum", (of,), where, {"rows": rows})


def mean(of: str, where: str | None = None, *, rows: RowSet = "scored", per: str = "1") -> Any:
    """The average. With `per` it is the total for each unit of that, such as `"stake"`."""
    return Request("mean", (of,), where, {"rows": rows, "per": per})


def count(
    of: str | None = None,
    where: str | None = None,
    *,
    rows: RowSet = "scored",
    weighted: bool = True,
) -> Any:
    """How many rows there are or, with `of`, how many have a value."""
    operands = () if of is None else (of,)
    return Request("count", operands, where, {"rows": rows, "weighted": weighted})


def variance(of: str, where: str | None = None, *, ddof: int = 1) -> Any:
    """The variance: exactly 0 for constant input."""
    return Request("variance", (of,), where, {"ddof": ddof})


def std(of: str, where: str | None = None, *, ddof: int = 1) -> Any:
    """The standard deviation: exactly 0 for constant input."""
    return Request("std", (of,), where, {"ddof": ddof})


def covariance(x: str, y: str, where: str | None = None, *, ddof: int = 1) -> Any:
    """The covariance over the rows that have both."""
    return Request("covariance", (x, y), where, {"ddof": ddof})


def correlation(x: str, y: str, where: str | None = None) -> Any:
    """Pearson's correlation over the rows that have both; NaN if either is constant."""
    return Request("correlation", (x, y), where)


def minimum(of: str, where: str | None = None) -> Any:
    """The lowest value."""
    return Request("min", (of,), where)


def maximum(of: str, where: str | None = None) -> Any:
    """The highest value."""
    return Request("max", (of,), where)


def median(of: str, where: str | None = None) -> Any:
    """The exact median. It keeps and sorts whole rows."""
    return Request("median", (of,), where)


def tally(of: str, where: str | None = None, *, bins: str, adding: str | None = None) -> Any:
    """How many rows hold each whole number below `bins`, as an array of groups by bins.

    `bins` is a formula of constants, such as `"class_count ** 2"`. With `adding`, each bin holds
    the total of that formula instead.
    """
    return Request("tally", (of, *filter(None, [adding]), bins), where)


def sorted_rows(by: str, *carry: str, where: str | None = None) -> Any:
    """Every value of each group in ascending order, as `SortedRows`. The costly way out."""
    return Request("sorted_rows", (by, *carry), where)


def paths(of: str, *carry: str, where: str | None = None) -> Any:
    """Each symbol's scored rows in date order, as `Paths`. It keeps whole rows."""
    return Request("paths", (of, *carry), where)


def runs(of: str) -> Any:
    """A daily series as `Runs`, with which a rolling window costs the same however long it is."""
    return Request("runs", (of,))


def ratio(numerator: Any, denominator: Any) -> Array:
    """The quotient, and NaN where it would divide by zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = np.asarray(np.true_divide(numerator, denominator))
    np.copyto(quotient, np.nan, where=np.equal(denominator, 0))
    return quotient
