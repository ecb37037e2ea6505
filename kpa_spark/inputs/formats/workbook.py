"""The records of an Excel workbook."""

import datetime
import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from kpa_spark.errors import ColumnError, InputError
from kpa_spark.inputs.columns import SAMPLE_ROWS, Columns, plain
from kpa_spark.inputs.formats.foreign import refuse_foreign
from kpa_spark.inputs.formats.header import named_row, read_header
from kpa_spark.inputs.formats.records import Record, storable
from kpa_spark.inputs.layout import Layout

MAX_UNPACKED = 1_000_000_000
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')


def workbook_records(
    content: bytes, columns: Columns, where: str, sheet: str | None = None
) -> Iterator[Record]:
    try:
        yield from _records(_open(content, where), columns, where, sheet)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged file fails anywhere in the zip and XML parsers.
        if not content.startswith(b"PK"):
            refuse_foreign(content, where)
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
    heads = {s: head for s in sheets if (head := [r[1] for r in islice(_rows(s), SAMPLE_ROWS)])}
    named = [sheet for sheet, head in heads.items() if named_row(head, columns) is not None]
    # Our own workbook has the key points, and beside them the answers.
    own = [plain(name) for w in columns.values() if w.required and not w.prose for name in w.names]
    named = [sheet for sheet in named if plain(sheet.title) in own] or named
    found, errors = {}, []
    tried = named or sorted(heads, key=lambda sheet: -len(heads[sheet]))
    for sheet in tried:
        try:
            found[sheet] = read_header(heads[sheet], columns, where)
        except ColumnError as error:
            errors.append(error)
    if len(found) > 1:
        titles = [sheet.title for sheet in found]
        raise InputError(
            f"{where} has several sheets that fit: {', '.join(map(repr, titles))}. Add the sheet "
            f"to the file's name, as in '{where}#{titles[0]}'."
        )
    # A sheet of notes must not stand in for a longer one that is in doubt.
    if errors and not (found if named else tried[0] in found):
        raise errors[0]
    for sheet, (layout, below) in found.items():
        yield from _sheet_records(sheet, layout, below, columns)


def _sheet_records(sheet: Any, layout: Layout, below: int, columns: Columns) -> Iterator[Record]:
    """A merged cell holds for each of its rows. A text or an id belongs to the first alone."""
    own = {
        at
        for role, at in layout.positions.items()
        if role == "id" or (role in columns and columns[role].required)
    }
    merges, shared = _merges(sheet), dict[int, tuple[int, str]]()
    for line, cells, faulty in islice(_rows(sheet), below, None):
        cells += [""] * (len(layout.header) - len(cells))
        for at, last in merges.get(line, []):
            if at not in own and at < len(cells):
                shared[at] = last, cells[at]
        for at, (last, value) in shared.items():
            cells[at] = value if line <= last else cells[at]
        if failed := [at for at in layout.positions.values() if at in faulty]:
            yield Record(line, {}, f"the spreadsheet error {cells[failed[0]]}", "\t".join(cells))
        else:
            yield Record(line, layout.values(cells))


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By first row, each merged range's column and last row. openpyxl's fast mode has none."""
    from openpyxl.utils import range_boundaries

    found = defaultdict(list)
    with sheet._get_source() as source:
        for cells in _MERGED.findall(source.read()):
            column, first, _, last = range_boundaries(cells.decode())
            found[first].append((column - 1, last))
    return found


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
