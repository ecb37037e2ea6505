"""The records of an Excel workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import HEADER_SEARCH, Columns, find_header, locate_all
from kpa_spark.inputs.formats.records import Record, storable

MAX_UNPACKED = 1_000_000_000


def workbook_records(
    content: bytes, columns: Columns, where: str, sheet: str | None = None
) -> Iterator[Record]:
    try:
        yield from _records(_open(content, where), columns, where, sheet)
    except InputError:
        raise
    except Exception as error:  # A damaged file fails anywhere in the zip and XML parsers.
        raise InputError(
            f"{where} is no workbook that can be read ({type(error).__name__}). Save it again as "
            ".xlsx, without a password."
        ) from error


def _open(content: bytes, where: str) -> Any:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise InputError(
                f"{where} unpacks to over {MAX_UNPACKED:,} bytes. Save its sheet as CSV instead."
            )
    with warnings.catch_warnings(action="ignore"):
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)


def _records(book: Any, columns: Columns, where: str, name: str | None) -> Iterator[Record]:
    sheets = [
        sheet
        for sheet in book.worksheets
        if (sheet.title == name if name else sheet.sheet_state == "visible")
    ]
    if not sheets:
        raise InputError(f"{where} has no sheet {name!r}. Name one of: {book.sheetnames}.")
    heads = {sheet: list(islice(_rows(sheet), HEADER_SEARCH)) for sheet in sheets}
    places = {s: find_header(([row[1]] for row in heads[s]), columns, where) for s in sheets}
    found = {sheet: heads[sheet][place[0]] for sheet, place in places.items() if place}
    if len(found) > 1:
        titles = [sheet.title for sheet in found]
        raise InputError(
            f"{where} has several sheets that fit: {', '.join(map(repr, titles))}. Add the sheet "
            f"to the file's name, as in '{where}#{titles[0]}'."
        )
    if not found:
        for head in filter(None, heads.values()):
            widest = max(head, key=lambda row: sum(map(bool, row[1])))
            locate_all(columns, widest[1], where)
        return
    [(sheet, (header_line, header, _))] = found.items()
    positions = locate_all(columns, header, where)
    for line, cells, faulty in _rows(sheet):
        if line <= header_line:
            continue
        if failed := [at for at in positions.values() if at in faulty]:
            yield Record(line, {}, f"the spreadsheet error {cells[failed[0]]}", "\t".join(cells))
        else:
            cells += [""] * (len(header) - len(cells))
            yield Record(line, {role: cells[at] for role, at in positions.items()})


def _rows(sheet: Any) -> Iterator[tuple[int, list[str], set[int]]]:
    """The rows that are not empty, each with the places of its errors, such as #NAME?."""
    sheet.reset_dimensions()  # Many writers state them wrongly.
    for line, row in enumerate(sheet.iter_rows(), start=1):
        cells = list(map(_text, row))
        if any(cell.strip() for cell in cells):
            yield line, cells, {at for at, cell in enumerate(row) if cell.data_type == "e"}


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        # The format spells control characters in this way.
        return storable(re.sub(r"_x([0-9A-F]{4})_", lambda code: chr(int(code[1], 16)), value))
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).lower()
    whole = str(value).removesuffix(".0")
    # A format of zeros shows an id such as 007.
    return whole.zfill(len(cell.number_format)) if not cell.number_format.strip("0") else whole
