"""`summary.xlsx`, for analysts."""

import io
from collections.abc import Iterable, Sequence
from typing import Any

import xlsxwriter

from kpa_spark.report.content import Content
from kpa_spark.runs.outputs import flat_summary

_MOST_ROWS = 1_048_575
_WIDE = ("topic", "key_point", "point", "warrant", "examples", "letter", "value")
# Only the first sheet may look like a table of key points, so that the workbook reads back as one.
_RENAMED = {"key_point": "point", "text": "letter"}


def workbook(content: Content) -> bytes:
    manifest, file = content.manifest, io.BytesIO()
    summary = flat_summary(content.tables["summary"], manifest["settings"]["output"]["quotes"])
    about = [(name, manifest[name]) for name in ("finished_at", "version")]
    about += [(f"counts.{name}", count) for name, count in manifest["counts"].items()]
    about += [("warning", text) for text in manifest["warnings"]]
    about += [
        ("warning", f"The sheet for {name}.csv ends after {_MOST_ROWS:,} rows.")
        for name, rows in content.tables.items()
        if len(rows) > _MOST_ROWS
    ]
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        filled = summary.where(summary.notna(), None)
        _add_sheet(book, "Key points", list(summary), filled.itertuples(index=False))
        for name in ("coverage", "comparison", "changes", "campaigns"):
            if rows := content.tables[name]:
                columns = [_RENAMED.get(column, column) for column in rows[0]]
                _add_sheet(book, name.title(), columns, (row.values() for row in rows))
        _add_sheet(book, "About", ["name", "value"], about)
    return file.getvalue()


def _add_sheet(book: Any, name: str, columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    sheet, share = book.add_worksheet(name), book.add_format({"num_format": "0.0%"})
    for at, column in enumerate(columns):
        wide = column in _WIDE or column.startswith("quote_")
        is_share = "share" in column or column == "coverage"
        sheet.set_column(
            at, at, 55 if wide else max(9, len(column) + 4), share if is_share else None
        )
    sheet.write_row(0, 0, columns, book.add_format({"bold": True}))
    number = 0
    for number, row in zip(range(1, _MOST_ROWS + 1), rows, strict=False):
        for at, cell in enumerate(row):
            # `write` would take some texts for formulas or links.
            if isinstance(cell, str):
                sheet.write_string(number, at, _as_text(cell))
            elif cell is not None:
                sheet.write(number, at, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, number, len(columns) - 1)


def _as_text(cell: str) -> str:
    """XlsxWriter copies a text of this form into the file as XML."""
    return f"{cell} " if cell.startswith("<r>") and cell.endswith("</r>") else cell
