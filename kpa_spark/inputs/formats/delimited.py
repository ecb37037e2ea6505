"""The records of a CSV, TSV or plain text file."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from kpa_spark.inputs.columns import SAMPLE_ROWS, Columns
from kpa_spark.inputs.formats.header import extent, named_row, read_header
from kpa_spark.inputs.formats.quoting import Row, Splitter
from kpa_spark.inputs.formats.records import Record, Start
from kpa_spark.inputs.layout import Layout, whole
from kpa_spark.runs.cells import unguard

MAX_CELL = 1_000_000
_LONGEST_NAME = 40


class _Head(NamedTuple):
    """A file's first rows that are not empty, as one delimiter divides them."""

    delimiter: str
    rows: list[Row]
    grid: list[list[str]]

    @classmethod
    def of(cls, lines: list[str], delimiter: str) -> "_Head":
        most = max(line.count(delimiter) for line in lines) + 1
        rows = Splitter(delimiter, 1, most, spaced=True).rows(iter(lines))
        kept = [row for row in rows if any(map(str.strip, row.cells or [row.raw]))]
        return cls(delimiter, kept, [row.cells or [row.raw] for row in kept])

    @property
    def width(self) -> int:
        """That of most rows, or 1. In running text a space follows each comma."""
        bare = (row.raw.replace(f"{self.delimiter} ", "") for row in self.rows)
        both = zip(self.grid, bare, strict=True)
        widths = Counter(len(cells) for cells, raw in both if self.delimiter in raw)
        return next((n for n, rows in widths.most_common(1) if 2 * rows > len(self.rows)), 1)

    def lines_before(self, at: int) -> int:
        """The lines up to the end of the row above this place."""
        row = self.rows[at - 1]
        return row.line + row.raw.count("\n") + row.raw.count("\r") - row.raw.count("\r\n")


def delimited_records(
    lines: Iterator[str],
    columns: Columns,
    where: str,
    tabs: bool = False,
    start: Start | None = None,
) -> Iterator[Record]:
    first_lines = start.head if start else list(islice(lines, SAMPLE_ROWS))
    if not (head := _best_head(first_lines, columns, "\t,;" if tabs else ",;\t")):
        return
    layout, below = read_header(head.grid, columns, where)
    header, skipped, top = list(layout.header), head.lines_before(below), head.rows[below - 1]
    width, headers = len(header), [[cell.strip() for cell in row] for row in head.grid[:below][-3:]]
    # Cells are spaced out, as in `1, "text"`, only where the header is.
    spaced = width > 1 and top.raw.count(f"{head.delimiter} ") == width - 1 == top.raw.count(
        head.delimiter
    )
    splitter = Splitter(head.delimiter, extent(header), width, spaced)
    body = (lines, start.line) if start else (chain(first_lines[skipped:], lines), skipped + 1)
    for line, cells, raw in splitter.rows(*body):
        if cells is None:
            yield Record(line, {}, "unclosed quote", raw[:MAX_CELL])
        elif len(raw) > MAX_CELL and max(map(len, cells)) > MAX_CELL:
            yield Record(line, {}, f"a cell over {MAX_CELL:,} characters", raw[:MAX_CELL])
        elif not any(bare := [cell.strip() for cell in cells]) or (width > 1 and bare in headers):
            continue  # An empty row, or the header again where files were joined.
        elif splitter.is_whole(cells):
            yield Record(line, layout.values(list(map(unguard, cells))))
        elif width == 1:
            yield Record(line, layout.values([unguard(raw)]))
        else:
            yield Record(line, {}, f"{len(cells)} cells where the header has {width}", raw)


def text_records(
    lines: Iterator[str], columns: Columns, where: str, start: Start | None = None
) -> Iterator[Record]:
    """A text a line, unless a header shows that the file is a table."""
    head = start.head if start else list(islice(lines, SAMPLE_ROWS))
    body = lines if start else chain(head, lines)
    if is_table(head, columns):
        yield from delimited_records(body, columns, where, True, start)
        return
    role = next(role for role, wanted in columns.items() if wanted.required)
    layout = whole(Layout([role], {role: 0}, {}))
    for number, line in enumerate(body, start.line if start else 1):
        if line.strip():
            yield Record(number, layout.values([line.rstrip("\r\n")]))


def is_table(lines: list[str], columns: Columns) -> bool:
    """Of a plain text file that starts with these lines."""
    needed = sum(wanted.required for wanted in columns.values())
    if needed != 1 or any(wanted.given for wanted in columns.values()):
        return True
    if not (head := _best_head(lines, columns, "\t,;")):
        return False
    if (at := named_row(head.grid, columns)) is None:
        return head.delimiter == "\t" and head.width > 1
    header = head.grid[at]
    # A comment may be the one word "text", or hold it between commas.
    sure = at == 0 and (len(header) == 1 or ", " not in head.rows[0].raw)
    tabbed = head.delimiter == "\t" and len(header) > 1
    return tabbed or (sure and all(len(name) <= _LONGEST_NAME for name in header))


def _best_head(lines: list[str], columns: Columns, delimiters: str) -> _Head | None:
    """By the delimiter that gives the needed columns soonest, or else the widest table."""
    if not any(map(str.strip, lines)):
        return None
    used = [each for each in delimiters if any(each in line for line in lines)] or [delimiters[0]]
    if not (heads := [head for each in used if (head := _Head.of(lines, each)).rows]):
        return None
    widest = max(heads, key=lambda head: head.width)
    named = [
        (head.rows[at].line, -len(head.grid[at]), order)
        for order, head in enumerate(heads)
        if (at := named_row(head.grid, columns)) is not None
        # With another delimiter than the table's, its title would pass for a header.
        and (len(head.grid[at]) > 1 or head is widest or widest.width == 1)
    ]
    if named:
        return heads[min(named)[2]]
    # A lone question may hold a comma, and then nothing divides the lines.
    is_divided = widest.width > 1 or len(widest.grid[0]) == 1
    return widest if is_divided else _undivided(lines, heads)


def _undivided(lines: list[str], heads: list[_Head]) -> _Head:
    """A header that is spaced out still has as many cells as the rows below it."""
    even = (
        head for head in heads if len({len(row) for row in head.grid}) == 1 < len(head.rows) - 1
    )
    return next(even, None) or _Head.of(lines, "\0")
