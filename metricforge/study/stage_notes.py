"""What looks wrong in a card's stages and conditions, given the data."""

from collections.abc import Iterator

from metricforge.data.labels import MOST_LABELS
from metricforge.data.readings import Among
from metricforge.errors import listing, suggest
from metricforge.io.table import label_text
from metricforge.plan.graph import below
from metricforge.plan.nodes import DataColumn, Earlier, Input, Node, Previous
from metricforge.plan.plan import Plan
from metricforge.study.models import ModelRows


def stage_notes(plan: Plan, rows: ModelRows) -> Iterator[str]:
    outcomes = {*rows.columns.y_true, rows.columns.returns}
    for node in _on_own_date(plan.stages.formulas()):
        column = rows.columns.extra.get(node.stored.column) if isinstance(node, DataColumn) else ""
        if (isinstance(node, Input) and node.role == "y_true") or (column and column in outcomes):
            yield "A stage reads the row's own outcome, which is look-ahead."
    for stored in (node.stored for node in plan.data_columns):
        if isinstance(stored, Among):
            name = rows.columns.extra[stored.column]
            if name == rows.columns.date:
                continue
            known = [*map(label_text, rows.backend.labels(name))]
            unseen = sorted({*stored.texts} - {*known})
            if unseen and len(known) <= MOST_LABELS:
                yield f"Column {name!r} never holds {listing(unseen)}.{suggest(unseen[0], known)}"


def _on_own_date(formulas: list[Node]) -> set[Node]:
    """The nodes that are read without looking back."""
    found = set(formulas)
    for node in reversed(below(formulas)):
        if node in found and not isinstance(node, Previous | Earlier):
            found.update(node.args)
    return found
