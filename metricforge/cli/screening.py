"""`metricforge screen`."""

from typing import TYPE_CHECKING, Any

from metricforge.cli import output as out
from metricforge.cli.scoring import evaluated
from metricforge.errors import counted
from metricforge.plan.plan import MetricInfo
from metricforge.results import exports, tables, terminal
from metricforge.results.gates import metric_place
from metricforge.results.tables import TextTable

if TYPE_CHECKING:
    from pandas import DataFrame


def screen_files(
    metric: str | None, trials: int | None, form: str | None, output: str | None, **options: Any
) -> bool:
    """Whether the card's gates passed."""
    if metric and not options["card"]:
        options["card"] = (f"{metric},",)  # a list of one, even if a card has that name
    with evaluated(form=form, output=output, report=None, **options) as (result, form):
        name = metric or tables.leading_metric(result.record).name
        board = result.leaderboard(name, trials)
        known = result if name in result.metrics else result.evaluate([name])
    info = known.record.metrics[metric_place(known.record.metrics, name)]
    level = result.options.get("ci", 0.95)
    shown = _table(board, info, level)
    if form == "junit":
        out.write(result.to_junit(), output)
    elif form == "table" and output is None:
        out.show_tables([shown])
    else:
        out.write(_text(board, shown, form), output)
    out.say(_verdict(board, info, level, trials), error=form != "table" and output is None)
    out.show_notes(result)
    out.show_gates(result, error=True)
    return result.passed


def _table(board: "DataFrame", metric: MetricInfo, level: float) -> TextTable:
    def cell(column: str, value: Any) -> str:
        is_chance = column.startswith(("p_", "q_"))
        return (
            value
            if column == "model"
            else tables.p_text(value)
            if is_chance
            else tables.number(value, metric)
        )

    rows = [[cell(str(c), v) for c, v in row.items()] for row in board.to_dict("records")]
    title = f"{tables.title_of(metric)}, with {level * 100:g}% intervals that hold all at once"
    return TextTable(title, list(board.columns), rows)


def _text(board: "DataFrame", shown: TextTable, form: str) -> str:
    if form == "json":
        return board.to_json(orient="records", double_precision=15) + "\n"
    if form == "csv":
        return exports.rows_to_csv(list(board.columns), board.itertuples(index=False))
    return exports.to_markdown([shown]) if form == "markdown" else terminal.render([shown])


def _verdict(board: "DataFrame", metric: MetricInfo, level: float, trials: int | None) -> str:
    values, has_baseline = board["value"].to_numpy(), "difference" in board
    bar = values - board["difference"].to_numpy() if has_baseline else 0 * values + metric.chance
    is_better = metric.loss(values) < metric.loss(bar)
    sure, likely = ((board[column] <= 1 - level).to_numpy() for column in ("p_adjusted", "q_value"))
    rival, risk = "the baseline" if has_baseline else "chance", f"{(1 - level) * 100:.3g}%"
    survivors, worse = int((sure & is_better).sum()), int((sure & ~is_better).sum())
    finds = int(((likely | sure) & is_better).sum())
    return (
        f"{survivors:,} of {counted(len(board), 'signal')} survive{'s' * (survivors == 1)}: better "
        f"than {rival} at the {risk} level, allowing for {counted(trials or len(board), 'trial')}. "
        f"If {risk} of the finds may be false, the count is {finds:,}."
        + f" Another {worse:,} {'is' if worse == 1 else 'are'} reliably worse."
        * bool(worse)
    )
