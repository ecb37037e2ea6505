"""Where a grid's header is, below any title or preamble, and how many rows it takes."""

import re
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from statistics import median_low

from kpa_spark.inputs.columns import HEADER_SEARCH, Columns, Name, candidates, fits, plain
from kpa_spark.inputs.layout import Layout, lay_out
from kpa_spark.inputs.prose import filled, is_number, is_question, not_text

# Rows of cells, of which none is empty throughout.
Grid = Sequence[Sequence[str]]

# SurveyMonkey's second row has these under a question that has one column.
_KINDS = ("Response", "Open-Ended Response")
_IMPORT_ID = re.compile(r"""\{["']ImportId""")
_CODE = re.compile(r"(?i)[qv]\d[\w.]*")


def read_header(rows: Grid, columns: Columns, where: str) -> tuple[Layout, int]:
    """The layout, and the place of the first row below the header."""
    shaped, named = _shaped(rows), named_row(rows, columns)
    at = shaped if named is None or _height(rows[shaped:]) > 1 else named
    height = _height(rows[at:])
    header = [name.strip() for name in rows[at]]
    if height > 1 and not _has_ids(rows[at + 1]):
        header = _joined(header, [name.strip() for name in rows[at + 1]])
    body = rows[at + height :]
    # A row with too many cells or too few says nothing of any one column.
    sound = [row for row in body if extent(row) <= len(header)]
    return lay_out(columns, header, lambda at: _column(sound, at), where, height > 1), at + height


def named_row(rows: Grid, columns: Columns) -> int | None:
    """The first row that names the needed columns, and is no title that happens to."""
    widest = 0
    for at, row in enumerate(rows[:HEADER_SEARCH]):
        size = len(filled(row))
        # In a list of names and values, "comments, 54" is no header.
        if size <= widest and any(map(is_number, row)):
            continue
        # A title is short. Below a row that is as full, a cell that reads "text" is data.
        if (
            (widest <= 2 or size > widest)
            and fits(columns, row)
            and not _is_title(rows, at, columns)
        ):
            return at
        widest = max(widest, size)
    return None


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _shaped(rows: Grid) -> int:
    """The first row that is as wide as the table below it."""
    later = rows[len(rows) // 2 :]
    least, most = median_low(map(extent, later)), max(map(len, later))
    for at, row in enumerate(rows[:HEADER_SEARCH]):
        if _has_kinds(row) and at:
            return at - 1
        if least <= extent(row) <= most and len(filled(row)) >= min(2, least - 1):
            # A header's last cells may be empty, and then the first row as wide is one of data.
            above = (own for own in range(at) if len(filled(rows[own])) > 2)
            return next(above, at) if is_number(row[0]) else at
    return 0


def _is_title(rows: Grid, at: int, columns: Columns) -> bool:
    """Such as "Comments", alone in its row above a wider table."""
    if len(filled(rows[at])) > 1 or (shaped := _shaped(rows)) <= at or extent(rows[shaped]) < 2:
        return False
    named = (place for wanted in columns.values() for place in candidates(wanted, rows[at]))
    below = [filled(_column(rows[shaped + 1 :], place)) for place in named]
    is_header = not any(map(is_number, rows[shaped]))
    return fits(columns, rows[shaped]) or (is_header and any(map(not_text, below)))


def _height(rows: Grid) -> int:
    """Of the header that starts these rows."""
    for at, row in enumerate(rows[1:3], 2):
        if _has_ids(row):
            return at
    return 2 if len(rows) > 2 and (_has_kinds(rows[1]) or _are_labels(rows)) else 1


def _has_ids(row: Sequence[str]) -> bool:
    return any(map(_IMPORT_ID.match, row))


def _has_kinds(row: Sequence[str]) -> bool:
    closed, opened = ([plain(cell) for cell in row].count(plain(kind)) for kind in _KINDS)
    return bool(opened or (closed and not row[0].strip() and len(row) > 2))


def _are_labels(rows: Grid) -> bool:
    """Whether the second row words the first's codes, or has words where all below has numbers."""
    codes, labels = rows[0], rows[1]
    pairs = list(zip(codes, labels, strict=False))
    if sum(plain(code) == plain(label) != "" for code, label in pairs) > 1:
        return list(codes) != list(labels)
    below = [filled(_column(rows[2:], at)) for at in range(len(labels))]
    numeric = [
        label for label, own in zip(labels, below, strict=True) if own and all(map(is_number, own))
    ]
    if numeric:
        worded = all(label.strip() and not is_number(label) for label in numeric)
        return worded and any(map(is_question, labels))
    coded = [label for code, label in pairs if _CODE.fullmatch(code)]
    return len(coded) > 1 and all(map(is_question, coded))


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """A name from two rows. Each row's own cell names the column too."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    if not _has_kinds(lower):
        return [
            Name(label if _is_code(code, label) else code).also(code, label, code=code)
            for code, label in pairs
        ]
    questions = accumulate([str(top) for top, _ in pairs], _carried)
    return [
        Name(asked if plain(part) in map(plain, (*_KINDS, "")) else f"{asked} - {part}").also(
            top, part
        )
        for asked, (top, part) in zip(questions, pairs, strict=True)
    ]


def _carried(last: str, name: str) -> str:
    return name or last


def _is_code(code: str, label: str) -> bool:
    """Whether a reader is better served by the label."""
    return bool(label) and (not code or bool(_CODE.fullmatch(code)) or is_question(label))


def _column(rows: Grid, at: int) -> list[str]:
    return [row[at] for row in rows if at < len(row)]
