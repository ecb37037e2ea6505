"""`summary.xlsx`, for analysts."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO, Any

import xlsxwriter

from kpa_spark.report.content import Content
from kpa_spark.runs.results import flat_columns, flat_row, read_cells
from kpa_spark.schema import POINT

_MOST_ROWS, _MOST_CODED_CELLS = 1_048_575, 3_000_000
_SHARES = re.compile("share|previous_(low|high)|^coverage|^difference")
_WIDE = ("topic", "key_point", "point", "warrant", "examples", "theme", "letter", "value")
# Only one sheet may look like a table of key points, so that the workbook reads back as one.
_RENAMED = {"key_point": "point", "text": "letter"}


def write_workbook(content: Content, file: IO[bytes]) -> None:
    """A sheet for the summary and for each other table that has rows, written a row at a time."""
    manifest = content.manifest
    about = [(name, manifest[name]) for name in ("finished_at", "version")]
    about += [(f"counts.{name}", count) for name, count in manifest["counts"].items()]
    about += [("warning", text) for text in manifest["warnings"]]
    quotes = manifest["settings"]["output"]["quotes"]
    states = {tuple(map(row.get, POINT)): "see Audited" for row in content.rows("audited")}
    points = (
        [*flat_row(point, quotes), states.get(tuple(map(point.get, POINT)), "unchecked")]
        for point in content.rows("summary")
    )
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sizes = {}
        for name in (
            "audited",
            "summary",
            "themes",
            "coverage",
            "comparison",
            "changes",
            "campaigns",
        ):
            if name == "summary":
                sizes[name] = _add_sheet(
                    book, "Key points", [*flat_columns(quotes), "audit"], points
                )
            elif first := next(rows := content.rows(name), None):
                columns = [_RENAMED.get(column, column) for column in first]
                values = (row.values() for row in chain([first], rows))
                sizes[name] = _add_sheet(book, name.title(), columns, values)
        if content.files.exists(f"{content.folder}/coded.csv") and not _add_coded(book, content):
            about.append(("warning", "The coded table is too large for a sheet. It is coded.csv."))
        for name in (name for name in sizes if sizes[name] == _MOST_ROWS):
            about.append(("warning", f"The sheet for {name}.csv ends after {_MOST_ROWS:,} rows."))
        _add_sheet(book, "About", ["name", "value"], about)


def _add_coded(book: Any, content: Content) -> bool:
    """The user's own cells stay text, with their leading zeros, and the codes are numbers."""
    rows, manifest = read_cells(content.files, f"{content.folder}/coded.csv"), content.manifest
    header = next(rows)
    if manifest["counts"]["respondents"] * len(header) > _MOST_CODED_CELLS:
        return False
    own = len(header) - manifest["coded"]["codes"]
    cells = (
        [
            *map(content.masked, row[:own], header),
            *(int(code) if code else None for code in row[own:]),
        ]
        for row in rows
    )
    _add_sheet(book, "Coded", header, cells, plain=True)
    return True


def _add_sheet(
    book: Any, name: str, columns: Sequence[str], rows: Iterable[Iterable[Any]], plain: bool = False
) -> int:
    sheet, share = book.add_worksheet(name), book.add_format({"num_format": "0.0%"})
    for at, column in enumerate(columns):
        wide = column in _WIDE or column.startswith("quote_")
        is_share = not plain and bool(_SHARES.search(column))
        sheet.set_column(
            at, at, 55 if wide else max(9, len(column) + 4), share if is_share else None
        )
    bold = book.add_format({"bold": True})
    for at, column in enumerate(columns):
        sheet.write_string(0, at, _as_text(column), bold)
    number = 0
    for number, row in zip(range(1, _MOST_ROWS + 1), rows, strict=False):
        for at, cell in enumerate(row):
            # `write` would take some texts for formulas or links.
            if cell and isinstance(cell, str):
                sheet.write_string(number, at, _as_text(cell))
            elif cell not in (None, ""):
                sheet.write(number, at, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(columns) - 1)
    return number


def _as_text(cell: str) -> str:
    """XlsxWriter copies a text of this form into the file as XML."""
    return f"{cell} " if cell.startswith("<r>") and cell.endswith("</r>") else cell
