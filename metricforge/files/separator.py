"""Which character separates the fields of a text file."""

import tempfile
from pathlib import Path

_SEPARATORS = ",;\t|"
_SNIFF = "FROM sniff_csv(?, all_varchar = true, null_padding = true, strict_mode = false)"


def find_separator(first_lines: str) -> str:
    """The separator of these lines, which may include titles and damaged rows."""
    present = [separator for separator in _SEPARATORS if separator in first_lines]
    if len(present) < 2:
        return present[0] if present else ","
    import duckdb

    # DuckDB takes a path for a glob, so it is given a copy and never the user's own path.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        sample = Path(folder, "sample.csv")
        sample.write_text("\n".join(first_lines.splitlines()), encoding="utf-8")
        try:
            return str(connection.execute(_SNIFF, [str(sample)]).fetchall()[0][0])
        except duckdb.Error:
            # The lines are damaged. Reading them will say where.
            return max(present, key=first_lines.count)
