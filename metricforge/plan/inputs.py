"""The names that the engine supplies, on which every definition ends."""

from metricforge.data.readings import DATE_PARTS, ERA, DatePart, Identity, Stored
from metricforge.errors import MissingOption
from metricforge.plan import functions, operators
from metricforge.plan.graph import Graph
from metricforge.plan.nodes import Call, DataColumn, Input, Level, Node, Setting
from metricforge.plan.scope import Scope

USUAL_CLASSES = ("buy", "sell", "no_action")
NAMES = {
    "y_pred": "The prediction. For a classifier: buy 1, sell -1, no action 0.",
    "y_true": "The outcome. For a classifier, its column of returns.",
    "section": "The rows that share a date and a group: ranks, sums and means within them.",
    "date_number": "How many dates came before the row's own.",
    "horizon": "How many scored dates an outcome spans, and 1 if it ends before the next.",
    "periods_per_year": "How many dates make a year.",
    "classes": "The names of the classes, in order.",
    "class_count": "How many classes there are.",
    "class_true": "The place of the true class in `classes`.",
    "class_pred": "The place of the predicted class in `classes`.",
    "class_score": "The score of the class named by the option `label`.",
    "probabilities": "Every class's probability, as an array of classes by rows.",
}
# A card's own names and the data's columns hide these.
HIDDEN_BY_COLUMNS = {
    "signal": "What ranks the symbols: y_pred or, for a classifier, its buy less its sell score.",
    "position": "What is held: -1, 0 or 1 by default, or else a share of the capital.",
    "stake": "The capital that a row takes: 1 by default, and under other rules abs(position).",
    "in_shares": "Whether positions are shares of one capital, and not bets of one unit each.",
    "date": "The row's date, to compare with one in quotes, or its era's number.",
    "year": "The year of the row's date.",
    "quarter": "The quarter of the row's date, from 1 to 4.",
    "month": "The month of the row's date, from 1 to 12.",
    "weekday": "The day of the week, from 0 for Monday.",
    "hour": "The hour of the day, from 0 to 23.",
    "symbol_hash": "A number that stands for the row's symbol.",
    "class_probability": "The probability of the class named by the option `label`.",
    "stale_for": "How many dates the data has after the group's last scored one.",
    "holds_over": "Whether a position is still open at the next date: the overlap is above 0.5.",
}
# Only a baseline sees these.
LONG, KNOWN_OUTCOME = "long", "known_outcome"
SIGNAL, POSITION = "signal", "position"
DATE, SYMBOL, STALE = "date", "symbol", "stale_for"
COLUMN, SCORE, PROBABILITY = "column:", "score:", "probability:"


def column(graph: Graph, stored: Stored, label: str = "") -> Node:
    return graph.add(
        DataColumn(Level.ROW, label or stored.column, role=f"{COLUMN}{stored}", stored=stored)
    )


def node(graph: Graph, name: str, scope: Scope, classes: tuple[str, ...] | None) -> Node:
    match name:
        case "section":
            return functions.section(graph)
        case "signal" if classes is None:
            return _input(graph, "y_pred", "y_pred")
        case "symbol_hash":
            return column(graph, Identity(SYMBOL), name)
        case _ if name == DATE or name in DATE_PARTS:
            return column(graph, DatePart(DATE, ERA if name == DATE else name), name)
        case "date_number":
            return functions.date_number(graph, scope.live)
        case "horizon" | "holds_over":
            return graph.add(Setting(Level.CONSTANT, name, role="horizon"))
        case "periods_per_year" | "stale_for":  # each group has its own
            return graph.add(Setting(Level.GROUP, name, role=name))
        case "classes":
            return graph.constant(classes or USUAL_CLASSES)
        case "class_count":
            return graph.constant(float(len(classes or USUAL_CLASSES)))
        case "class_score" | "class_probability":
            label = dict(scope.options).get("label")
            if label is None:
                raise MissingOption(f"{name} needs the option 'label', a class's name.")
            kind = SCORE if name == "class_score" else PROBABILITY
            return _input(graph, f"{kind}{label}", f"{name}[{label}]")
        case "probabilities":
            each = tuple(
                _input(graph, PROBABILITY + c, f"probability[{c}]")
                for c in classes or USUAL_CLASSES
            )
            return graph.add(Call(Level.ROW, name, each, function=operators.stack, any_shape=True))
    return _input(graph, name, name)


def _input(graph: Graph, role: str, label: str) -> Node:
    return graph.add(Input(Level.ROW, label, role=role))
