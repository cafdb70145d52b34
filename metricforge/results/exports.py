"""CSV, Markdown and notebook HTML. Users' text stays text in each."""

import csv
import re
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from html import escape
from itertools import chain, count
from types import SimpleNamespace
from typing import Any
from xml.etree import ElementTree as ET

from metricforge.errors import printable
from metricforge.results import gates
from metricforge.results.record import Record, ViewValues
from metricforge.results.tables import TextTable, number

MOST_UNFOLDED = 50
MOST_NAME_LENGTH = 240
PLAIN_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
# An underscore is plain only between two letters or digits.
MARKDOWN = re.compile(r"[\\`*<>|\[\]#~&$]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARKER = re.compile(r"^(\d+(?=[.)]( |$))|(?=[-+]))")


@lru_cache(maxsize=4096)
def _for_spreadsheet(text: str) -> str:
    """A leading quote keeps a spreadsheet from running the text as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) and not PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if runs or text.startswith(("\t", "\r")) else text


def to_csv(record: Record) -> str:
    return rows_to_csv(record.column_names, record.rows())


def rows_to_csv(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    def field(value: Any) -> Any:
        return (
            _for_spreadsheet(value) if isinstance(value, str) else "" if value != value else value
        )

    # The writer quotes only the line breaks that its terminator holds, so it is given both.
    lines: list[str] = []
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    writer.writerow(header)
    writer.writerows(map(field, row) for row in rows)
    return "".join(f"{line[:-2]}\n" for line in lines)


def to_markdown(tables: Iterable[TextTable]) -> str:
    """A long table is folded away, so that a summary in CI stays short."""

    def plain(text: str) -> str:
        return MARKDOWN.sub(r"\\\g<0>", printable(text)).strip()

    def bullet(text: str) -> str:
        return "- " + LIST_MARKER.sub(r"\1\\", plain(text))

    def line(cells: list[str], width: int) -> str:
        return "| " + " | ".join(cells + [""] * (width - len(cells))) + " |"

    blocks: list[str] = []
    for table in tables:
        width = len(table.header)
        rule = ["---" if column < table.labels else "---:" for column in range(width)]
        rows = [[plain(text) for text in row] for row in (table.header, *table.rows)]
        rows = [[f"**{row[0]}**"] if len(row) == 1 and row[0] else row for row in rows]
        text = "\n".join(line(row, width) for row in (rows[0], rule, *rows[1:]))
        folded = f"<details><summary>{len(table.rows):,} rows</summary>\n\n{text}\n\n</details>"
        blocks += [f"### {plain(table.title)}", folded if blocks and rows[MOST_UNFOLDED:] else text]
        blocks += ["\n".join(map(bullet, table.footnotes))] if table.footnotes else []
    return "\n\n".join(blocks) + "\n"


def to_junit(record: Record) -> str:
    """A test case for each gate and model. A warning passes, and says so in its output."""
    failures = sum(gates.standing(gate) == "FAIL" for gate in record.gates)
    counts = {"tests": str(len(record.gates)), "failures": str(failures), "errors": "0"}
    suites = ET.Element("testsuites", counts)
    suite = ET.SubElement(
        suites, "testsuite", counts, name=printable(record.card.get("name") or "gates")
    )
    for gate in record.gates:
        model, rule = printable(gate["model"]), printable(gates.rule(gate))
        case = ET.SubElement(suite, "testcase", classname=model, name=rule)
        found = printable(f"{gates.standing(gate)}: {gate['detail'] or number(gate['value'])}")
        if gates.standing(gate) == "FAIL":
            ET.SubElement(case, "failure", message=found).text = f"{model}: {rule}"
        ET.SubElement(case, "system-out").text = found
    ET.indent(suites)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(suites, "unicode")}\n'


def to_flat(record: Record, by_model: Mapping[str, ViewValues]) -> dict[str, float]:
    """A view's values and ends, under names of letters, digits and `_-./` alone."""
    flat: dict[str, float] = {}
    for model, scores in by_model.items():
        for row, metric in enumerate(record.metrics):
            for place, group in enumerate(scores.groups):
                path = [model] * (len(by_model) > 1) + [group] * (scores.groups != ["all"])
                for end, suffix in (("values", ""), ("low", "_low"), ("high", "_high")):
                    if (table := getattr(scores, end)) is not None:
                        name = "/".join(map(_plain_name, [*path, metric.name])) + suffix
                        flat[_unused(name[-MOST_NAME_LENGTH:].lstrip("/."), flat)] = float(
                            table[row, place]
                        )
    return flat


def _plain_name(text: str) -> str:
    return re.sub(r"[^\w.-]|^\.|^$", "_", text.removesuffix("]"))


def _unused(name: str, taken: Container[str]) -> str:
    return next(n for n in chain([name], (f"{name}_{at}" for at in count(2))) if n not in taken)


def to_notebook(tables: Iterable[TextTable], findings: list[str], remarks: list[str]) -> str:
    def line(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in cells) + "</tr>"

    def small(lines: list[str]) -> str:
        return f"<p><small>{'<br>'.join(map(escape, lines))}</small></p>" if lines else ""

    parts = [f"<p>{escape(line)}</p>" for line in findings]
    parts += [
        f"<p><b>{escape(table.title)}</b></p><table><thead>{line(table.header, 'th')}</thead>"
        f"<tbody>{''.join(line(row, 'td' if row[1:] else 'th') for row in table.rows)}</tbody>"
        f"</table>{small(table.footnotes)}"
        for table in tables
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{small(remarks)}</div>'
