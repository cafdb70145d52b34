"""A model, and the rows that it stands in."""

from dataclasses import dataclass, field

from metricforge.arrays import Array
from metricforge.backends.memory import Backend
from metricforge.study.columns import Roles
from metricforge.study.meaning import Meaning
from metricforge.study.outcomes import WithOutcomes, WithPrices
from metricforge.study.survey import Survey, Values


@dataclass(frozen=True, eq=False)
class ModelRows:
    """The rows of one or more models: a backend, or one model's share of a long table."""

    label: str
    backend: Backend
    columns: Roles
    only: tuple[str, str] | None = None
    shut_until: str | None = None
    joined: WithOutcomes | WithPrices | None = None  # if the outcomes come from elsewhere
    # The dates of all the outcomes, or those with a value. A long table's models share them.
    outcome_dates: dict[Values | None, Array] = field(default_factory=dict)

    @property
    def survey(self) -> Survey:
        return Survey(self.backend, self.columns.date, self.columns.symbol, self.only)


@dataclass(frozen=True)
class Model:
    name: str
    rows: ModelRows
    prediction: str
    meaning: Meaning
    naive: str | None = None

    def dates_in(self, length: int | str, argument: str) -> int:
        """A number of dates or a duration, in the model's own dates."""
        return max(1, round(self.meaning.calendar.dates_in(length, argument)))
