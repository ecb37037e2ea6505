"""The records of one CSV, TSV or JSON Lines file, each with its line number.

Spark's own parsers give no line numbers, and let an unclosed quote swallow the rest of a file.
"""

import codecs
import csv
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from kpa_spark.errors import InputError
from kpa_spark.io.cells import unguard
from kpa_spark.io.columns import Columns, check_present, locate, locate_all, missing

MAX_CELL = 1_000_000
_HEADER_SEARCH = 20
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


class Record(NamedTuple):
    line: int
    values: dict[str, str | None]
    problem: str | None = None
    raw: str | None = None


def decode(chunks: Iterable[bytes]) -> Iterator[str]:
    """Lines with their ends, from a file's bytes split at line feeds."""
    stream = iter(chunks)
    first = next(stream, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield from _LINE.findall(b"\n".join([first, *stream]).decode("utf-16", errors=_LAST_BYTE))
        return
    for chunk in chain([first.removeprefix(codecs.BOM_UTF8)], stream):
        try:
            text = chunk.decode()
        except UnicodeDecodeError:
            text = chunk.decode("utf-8", errors=_WINDOWS)
        yield from _LINE.findall(text + "\n")


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


def _without_last_byte(error: Any) -> tuple[str, int]:
    # Splitting at line feeds takes the last byte of a big-endian file's final line end.
    return ("" if error.end == len(error.object) else "\ufffd"), error.end


_WINDOWS, _LAST_BYTE = "kpa-windows", "kpa-last-byte"
codecs.register_error(_WINDOWS, _as_windows)
codecs.register_error(_LAST_BYTE, _without_last_byte)


def delimited_records(
    lines: Iterator[str], columns: Columns, where: str, tabs: bool
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    head = list(islice(lines, _HEADER_SEARCH))
    if not any(line.strip() for line in head):
        return
    skipped, delimiter, header = _find_header(head, columns, where, "\t,;" if tabs else ",;\t")
    positions = locate_all(columns, header, where)
    body = chain(head[skipped:], lines)
    for line, cells, raw in _rows(body, delimiter, len(header), skipped + 1):
        if cells is None:
            yield Record(line, {}, f"unclosed quote, or a cell over {MAX_CELL:,} characters", raw)
        elif not any(cell.strip() for cell in cells) and len(cells) <= 1:
            continue
        elif len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
            yield Record(line, {}, f"{len(cells)} cells where the header has {len(header)}", raw)
        else:
            yield Record(line, {role: unguard(cells[at]) for role, at in positions.items()})


def _find_header(
    head: list[str], columns: Columns, where: str, delimiters: str
) -> tuple[int, str, list[str]]:
    """The lines up to the header's end, the delimiter and the header. Title rows may precede it."""
    tried = []
    for start in (number for number, line in enumerate(head) if line.strip()):
        options = []
        for delimiter in delimiters:
            reader = csv.reader(head[start:], delimiter=delimiter, skipinitialspace=True)
            try:
                header = next(reader)
            except csv.Error:
                header = []
            options.append((start + reader.line_num, delimiter, header))
        tried.append(max(options, key=lambda option: len(option[2])))
        if not missing(columns, locate(columns, tried[-1][2], where)):
            return tried[-1]
        if sum(bool(cell.strip()) for cell in tried[-1][2]) > 2:
            break  # A title is short. Below a full row, a cell that reads "text" is data.
    return tried[0] if len(tried[0][2]) > 1 else tried[-1]


def _rows(
    lines: Iterator[str], delimiter: str, width: int, number: int
) -> Iterator[tuple[int, list[str] | None, str]]:
    """Rows with their first line's number. After a broken one, reading goes on at its next line."""
    again: deque[str] = deque()
    used: list[str] = []

    def feed() -> Iterator[str]:
        while (line := again.popleft() if again else next(lines, None)) is not None:
            used.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=delimiter, strict=True)
    while True:
        try:
            cells: list[str] | None = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        # Where nothing is quoted, a quote that opens a cell is text, and must not join whole rows.
        joined = len(used) > 1 and all(line.count("\t") == width - 1 for line in used)
        if cells is None or (joined and delimiter == "\t" and width > 2):
            again.extendleft(reversed(used[1:]))
            del used[1:]
            cells = _unquoted(used[0], delimiter)
            reader = csv.reader(feed(), delimiter=delimiter, strict=True)
        yield number, cells, "".join(used).rstrip("\r\n")
        number += len(used)
        used.clear()


def _unquoted(line: str, delimiter: str) -> list[str] | None:
    """The cells of a line from a writer that does no quoting, where quotes are plain text."""
    cells = line.rstrip("\r\n").split(delimiter)
    plain = delimiter == "\t" or all(cell.count('"') % 2 == 0 for cell in cells)
    return cells if plain and len(line) <= MAX_CELL else None


def json_records(lines: Iterator[str], columns: Columns, where: str) -> Iterator[Record]:
    seen: dict[str, None] = {}
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for number, line in enumerate(lines, start=1):
        if not (raw := line.strip()):
            continue
        if not seen and (raw.startswith("[") or raw == "{"):
            raise InputError(
                f"{where}, line {number}, opens a JSON document. Save it as JSON Lines, with one "
                "object on each line."
            )
        try:
            # Numbers stay as they were typed, so that long ids keep their digits.
            found = json.loads(raw, parse_float=str)
        except (ValueError, RecursionError):
            found = None
        if not isinstance(found, dict):
            yield Record(number, {}, "not a JSON object", raw)
            continue
        keys, values = tuple(found), list(found.values())
        if keys not in layouts:
            layouts[keys] = locate(columns, keys, f"{where}, line {number},")
            seen |= dict.fromkeys(keys)
        yield Record(number, {role: _text(values[at]) for role, at in layouts[keys].items()})
    filled = {role for layout in layouts.values() for role in layout}
    if seen:
        check_present(columns, filled, [*seen], where)


def _text(value: Any) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can spell half a surrogate pair, which is no character and cannot be stored.
    return re.sub(r"[\ud800-\udfff]", "\ufffd", text)
