"""The records of a CSV, TSV or plain text file.

Spark's own parser gives no line numbers, and lets an unclosed quote swallow the rest of a file.
"""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from kpa_spark.inputs.columns import HEADER_SEARCH, Columns, find_header, fits, locate_all
from kpa_spark.inputs.formats.records import Record, Start
from kpa_spark.runs.cells import unguard

MAX_CELL = 1_000_000
_LONGEST_NAME = 40


def delimited_records(
    lines: Iterator[str],
    columns: Columns,
    where: str,
    tabs: bool = False,
    start: Start | None = None,
) -> Iterator[Record]:
    head = start.head if start else list(islice(lines, HEADER_SEARCH))
    if not any(line.strip() for line in head):
        return
    skipped, delimiter, header = _find_header(head, columns, where, "\t,;" if tabs else ",;\t")
    positions, width = locate_all(columns, header, where), len(header)
    body, first = (lines, start.line) if start else (chain(head[skipped:], lines), skipped + 1)
    # Cells are spaced out, as in `1, "text"`, only where the header is.
    spaced = width > 1 and head[skipped - 1].count(f"{delimiter} ") == width - 1
    for line, cells, raw in _rows(body, delimiter, width, first, spaced):
        if cells is None:
            yield Record(line, {}, f"unclosed quote, or a cell over {MAX_CELL:,} characters", raw)
        elif not any(bare := [cell.strip() for cell in cells]) or (width > 1 and bare == header):
            continue  # An empty row, or the header again where files were joined.
        elif width == 1 and any(bare[1:]):
            yield Record(line, dict.fromkeys(positions, unguard(raw)))
        elif len(cells) < width or any(bare[width:]):
            yield Record(line, {}, f"{len(cells)} cells where the header has {width}", raw)
        else:
            yield Record(line, {role: unguard(cells[at]) for role, at in positions.items()})


def text_records(
    lines: Iterator[str], columns: Columns, where: str, start: Start | None = None
) -> Iterator[Record]:
    """A text a line, unless a header shows that the file is a table."""
    head = start.head if start else list(islice(lines, HEADER_SEARCH))
    if not any(line.strip() for line in head):
        return
    body = lines if start else chain(head, lines)
    if is_table(head, columns, where):
        yield from delimited_records(body, columns, where, True, start)
        return
    role = next(role for role, wanted in columns.items() if wanted.required)
    for number, line in enumerate(body, start.line if start else 1):
        if line.strip():
            yield Record(number, {role: line.rstrip("\r\n")})


def is_table(head: list[str], columns: Columns, where: str) -> bool:
    """Of a plain text file that starts with these lines."""
    needed = sum(wanted.required for wanted in columns.values())
    named = any(wanted.given for wanted in columns.values())
    return needed != 1 or named or _has_header(head, columns, where)


def _has_header(head: list[str], columns: Columns, where: str) -> bool:
    end, delimiter, header = _find_header(head, columns, where, "\t,;")
    above = sum(bool(line.strip()) for line in head[: end - 1])
    short = all(len(name) <= _LONGEST_NAME for name in header)
    # A comment may be the one word "text", or hold it between commas.
    sure = not above and (len(header) == 1 or ", " not in head[end - 1])
    tabbed = delimiter == "\t" and len(header) > 1
    return tabbed or (fits(columns, header, where) and short and sure)


def _find_header(
    head: list[str], columns: Columns, where: str, delimiters: str
) -> tuple[int, str, list[str]]:
    """The lines up to the header's end, the delimiter and the header. Title rows may precede it."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))

    def reading(start: int, delimiter: str) -> tuple[int, str, list[str]]:
        reader = csv.reader(head[start:], delimiter=delimiter, skipinitialspace=True)
        try:
            header = [name.strip() for name in next(reader)]
        except csv.Error:
            header = []
        return start + reader.line_num, delimiter, header

    lines = [
        sorted((reading(start, each) for each in delimiters), key=lambda option: -len(option[2]))
        for start, line in enumerate(head)
        if line.strip()
    ]
    if found := find_header(([option[2] for option in own] for own in lines), columns, where):
        return lines[found[0]][found[1]]
    return next((own[0] for own in lines if sum(map(bool, own[0][2])) > 1), lines[0][0])


def _rows(
    lines: Iterator[str], delimiter: str, width: int, number: int, spaced: bool
) -> Iterator[tuple[int, list[str] | None, str]]:
    """Rows with their first line's number. After a broken one, reading goes on at its next line."""
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            used.append(line)
            yield line

    def new_reader() -> Iterator[list[str]]:
        return csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=spaced)

    reader = new_reader()
    while True:
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or _joins_rows(used, delimiter, width):
            again.extendleft(reversed(used[1:]))
            del used[1:]
            cells, reader = _unquoted(used[0], delimiter), new_reader()
        yield number, cells, "".join(used).rstrip("\r\n")
        number += len(used)
        used.clear()


def _joins_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a stray quote, closed by another, has made one cell of lines that are whole rows."""
    if len(lines) < 2 or width < 2:
        return False
    if delimiter == "\t":
        return width > 2 and all(line.count("\t") == width - 1 for line in lines)
    # In running text a space follows each comma.
    bare = (line.count(delimiter) - line.count(f"{delimiter} ") for line in lines)
    return len(lines) * (width - 1) >= 6 and all(count == width - 1 for count in bare)


def _unquoted(line: str, delimiter: str) -> list[str] | None:
    """The cells of a line from a writer that does no quoting, where quotes are plain text."""
    cells = line.rstrip("\r\n").split(delimiter)
    plain = delimiter == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    return cells if plain and len(line) <= MAX_CELL else None
