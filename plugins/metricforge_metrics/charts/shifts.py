"""Whether predictions match the wrong outcome, or the right one too well."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from metricforge import drawing
from metricforge_metrics.analyses.series import SHIFTED, SHIFTS
from metricforge_metrics.findings.answer import WILD_CORRELATION

BY_DATE = [f"daily(mean({each}))" for each in ("y_pred * y_true", "y_pred", "y_true")]
SCALE = "std(y_pred) * std(y_true)"
NEEDS = [*SHIFTED, *BY_DATE, SCALE]

FEWEST_OUTCOMES = 20  # that do not overlap; with fewer, luck cannot be measured
CLEAR = 3.5  # standard errors, since several shifts get a try
WELL_ABOVE = 1.5


@dataclass(frozen=True)
class Fault:
    """The shift that shows it, and the end of a sentence about the model."""

    shift: int
    text: str


@dataclass(frozen=True)
class Shifts:
    """One model's correlation with the outcomes at each shift, and the standard error of one."""

    correlations: dict[int, float]
    error: float

    @classmethod
    def of(cls, values: dict[str, Any], horizon: float) -> Shifts:
        """The error is measured over dates, since the rows of a date move together."""
        both, signal, outcome = (values[formula] for formula in BY_DATE)
        products = both - signal * outcome.mean() - outcome * signal.mean()
        outcomes, error = products.count() / horizon, np.nan
        if outcomes >= FEWEST_OUTCOMES and values[SCALE] > 0:
            error = products.std() / values[SCALE] / np.sqrt(outcomes)
        return cls(
            {at: values[formula] for at, formula in zip(SHIFTS, SHIFTED, strict=True)}, error
        )

    def fault(self, of_returns: bool) -> Fault | None:
        size = {shift: abs(np.nan_to_num(value)) for shift, value in self.correlations.items()}
        later = max(range(1, SHIFTS.stop), key=size.__getitem__)
        if self.stands_out(size[later], size[0]):
            return Fault(
                later,
                f"matches the outcome {drawing.counted(later, 'date')} later far better than its "
                "own. Outcomes may be stored under the date they ended, or predictions too early.",
            )
        if not of_returns:  # such as a volatility, which is easy to predict, and from its past
            return None
        if size[0] - 2 * self.error > WILD_CORRELATION:
            return Fault(0, "matches its own outcome implausibly well. Check for look-ahead.")
        # Momentum and reversal are made of earlier outcomes: of several alike, or largely of one.
        # Real skill that is stored too late leaves one modest peak, which falls away on both sides.
        earlier = max(range(SHIFTS.start, 0), key=size.__getitem__)
        before = [size[shift] for shift in range(SHIFTS.start, earlier)]
        if (
            before
            and 0 < self.correlations[earlier] < WILD_CORRELATION
            and self.stands_out(size[earlier], max(size[0], *before))
        ):
            return Fault(
                earlier,
                f"matches the outcome {drawing.counted(-earlier, 'date')} earlier far better than "
                "any other. Unless that outcome is one of its inputs, it may be stored too late.",
            )
        return None

    def stands_out(self, peak: float, rival: float) -> bool:
        return peak > WELL_ABOVE * rival and peak > rival + CLEAR * self.error
