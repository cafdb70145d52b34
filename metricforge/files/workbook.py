"""Excel workbooks."""

import io
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from metricforge.aliases import has_usual_name
from metricforge.errors import MetricForgeError, listing, suggest
from metricforge.files.cells import CellTable, cell_text
from metricforge.files.decoding import Content
from metricforge.files.header import ROWS_SEARCHED, find_header
from metricforge.files.source import ReadOptions


def open_workbook(content: Content, name: str, options: ReadOptions) -> CellTable:
    """The sheet that the options name, or the only one that holds a table."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(content)) as workbook:
            sheet = _choose_sheet(workbook, options.sheet, name)
            rows = _rows(sheet)
            is_chosen = options.sheet is None and len(workbook.sheet_names) > 1
    except CalamineError as error:
        raise MetricForgeError(
            f"{name} is damaged, locked or not an xlsx workbook ({error}). "
            "Save it again; if it is a zip archive, unpack it."
        ) from error
    header = find_header([[cell_text(cell) for cell in row] for row in rows[:ROWS_SEARCHED]], name)
    body = rows[header.end :]
    columns = [[row[position] for row in body] for position in range(len(header.names))]
    return CellTable(
        name,
        header.names,
        columns,
        options.decimal,
        [f"Read the sheet {sheet.name!r} of {name}."] * is_chosen + header.notes,
        lambda row: f"row {header.end + row + 1}",
    )


def _choose_sheet(workbook: CalamineWorkbook, wanted: str | None, name: str) -> Any:
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        titles = {each.name.casefold(): each.name for each in sheets}
        if wanted.casefold() not in titles:
            raise MetricForgeError(
                f"{name} has no sheet {wanted!r}.{suggest(wanted, titles.values())} "
                f"Give sheet (--sheet) one of {listing(titles.values())}."
            )
        return workbook.get_sheet_by_name(titles[wanted.casefold()], load_merged_cells=True)
    visible = [
        workbook.get_sheet_by_name(each.name, load_merged_cells=True)
        for each in sheets
        if each.visible == SheetVisibleEnum.Visible
    ]
    filled = [sheet for sheet in visible if sheet.height]
    if not filled:
        raise MetricForgeError(f"{name} is empty.")
    tables = [sheet for sheet in filled if _names_a_date(sheet)] or filled
    if len(tables) > 1:
        raise MetricForgeError(
            f"{name} has several sheets: {listing(sheet.name for sheet in filled)}. "
            "Choose one with sheet (--sheet)."
        )
    return tables[0]


def _names_a_date(sheet: Any) -> bool:
    """Tells a table from a sheet of remarks."""
    rows = sheet.to_python(nrows=ROWS_SEARCHED)
    return has_usual_name("date", (cell_text(cell) for row in rows for cell in row))


def _rows(sheet: Any) -> list[list[object]]:
    """The cells from A1 on. An error such as #REF! stays text, so that it is not lost."""
    rows = [
        [cell.value if isinstance(cell, CellError) else cell for cell in row]
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # pandas merges the repeats of an index level downwards, and only the top cell has the value.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right and rows and left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows
