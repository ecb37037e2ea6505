"""A delimited file's lines as rows of cells, in time that is linear in its size.

Spark's parser gives no line numbers, and it and Python's let one broken quote swallow the rest of a
file. Here a row is read as RFC 4180 has it, then as Spark writes it, with backslashes, and then
with its stray quotes as text. If none of these gives a whole row, only its first line is lost.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kpa_spark.inputs.prose import is_number

# A quote that is still open after so many characters is taken never to close.
_LONGEST_QUOTED = 100_000_000
_QUOTES, _ESCAPES = re.compile(r'"+'), re.compile(r'\\["\\]|"')


class Row(NamedTuple):
    line: int
    # None where a quote does not close.
    cells: list[str] | None
    raw: str


class _Reading(NamedTuple):
    cells: list[str]
    lines: int
    strays: int


class _Ahead:
    """Lines, of which any number can be looked at before they are taken."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._held, self._first = lines, list[str](), 0

    def get(self, at: int) -> str | None:
        if (lacking := self._first + at + 1 - len(self._held)) > 0:
            self._held += islice(self._lines, lacking)
        return self._held[self._first + at] if self._first + at < len(self._held) else None

    def first(self, count: int) -> list[str]:
        return self._held[self._first : self._first + count]

    def drop(self, count: int) -> None:
        self._first += count
        if 2 * self._first >= len(self._held):
            self._held, self._first = self._held[self._first :], 0


class Splitter(NamedTuple):
    delimiter: str
    # A whole row has from `least` to `most` cells, and any further ones are empty.
    least: int
    most: int
    # Whether spaces follow each delimiter, as in `1, "text"`.
    spaced: bool = False

    def rows(self, lines: Iterator[str], number: int = 1) -> Iterator[Row]:
        ahead = _Ahead(lines)
        while (line := ahead.get(0)) is not None:
            cells, count = (self._plain(line), 1) if '"' not in line else self._quoted(ahead, line)
            yield Row(number, cells, "".join(ahead.first(count)).rstrip("\r\n"))
            ahead.drop(count)
            number += count

    def is_whole(self, cells: list[str]) -> bool:
        return len(cells) >= self.least and not any(map(str.strip, cells[self.most :]))

    def _plain(self, line: str) -> list[str]:
        cells = line.rstrip("\r\n").split(self.delimiter)
        return [cell.lstrip(" ") for cell in cells] if self.spaced else cells

    def _quoted(self, ahead: _Ahead, line: str) -> tuple[list[str] | None, int]:
        usual = self._read(ahead, _QUOTES)
        if usual and self._joins_rows(ahead.first(usual.lines)):
            usual = None
        if usual and not usual.strays and self.is_whole(usual.cells):
            return usual.cells, usual.lines
        escaped = self._read(ahead, _ESCAPES)
        is_sound = escaped and not escaped.strays and self.is_whole(escaped.cells)
        if escaped and is_sound and any('\\"' in own for own in ahead.first(escaped.lines)):
            return escaped.cells, escaped.lines
        if usual and not usual.strays:
            return usual.cells, usual.lines
        if usual and usual.lines > 1 and self._holds_a_stray(usual, ahead.first(usual.lines)):
            return usual.cells, usual.lines
        # A writer that does no quoting leaves quotes as text.
        cells = self._plain(line)
        if self.delimiter == "\t" or all(cell.count('"') % 2 == 0 for cell in cells):
            return cells, 1
        return usual.cells if usual and usual.lines == 1 and self.is_whole(usual.cells) else None, 1

    def _read(self, ahead: _Ahead, marks: re.Pattern[str]) -> _Reading | None:
        """None if a quote does not close before the file ends, or before another opens."""
        cells: list[str] = []
        line, at, lines, strays, size = ahead.get(0) or "", 0, 1, 0, 0
        while True:
            while self.spaced and line.startswith(" ", at):
                at += 1
            if not line.startswith('"', at):
                if (end := line.find(self.delimiter, at)) < 0:
                    return _Reading([*cells, line[at:].rstrip("\r\n")], lines, strays)
                cells.append(line[at:end])
                at = end + 1
                continue
            parts, at = [], at + 1
            while True:
                if not (mark := marks.search(line, at)):
                    parts.append(line[at:])
                    line, at, lines = ahead.get(lines) or "", 0, lines + 1
                    size += len(line)
                    if not line or len(cells) > 2 * self.most or size > _LONGEST_QUOTED:
                        return None
                    continue
                run, start = mark[0], mark.start()
                parts += [line[at:start], run[1] if run[0] == "\\" else '"' * (len(run) // 2)]
                at = mark.end()
                if len(run) % 2:
                    if line[at : at + 1] in (self.delimiter, "\r", "\n", ""):
                        break
                    if line[start - 1 : start] in ("", ",", ";", "\t"):
                        return None
                    parts.append('"')
                    strays += 1
            cells.append("".join(parts))
            if not line.startswith(self.delimiter, at):
                return _Reading(cells, lines, strays)
            at += 1

    def _holds_a_stray(self, reading: _Reading, lines: list[str]) -> bool:
        """Whether these lines are one row with a stray quote, and not several rows."""
        like_rows = sum(self._bare(line) == self.most - 1 for line in lines[1:-1])
        is_one = self.most == 1 or 2 * like_rows < len(lines) - 1
        return is_one and self.is_whole(reading.cells) and lines[-1].count('"') % 2 == 1

    def _joins_rows(self, lines: list[str]) -> bool:
        """Whether a stray quote, closed by another, has made one cell of lines that are rows."""
        if len(lines) < 2 or self.most < 2:
            return False
        if self.delimiter == "\t":
            return self.most > 2 and all(line.count("\t") == self.most - 1 for line in lines)
        if len(lines) * (self.most - 1) < 6 or {*map(self._bare, lines)} != {self.most - 1}:
            return False
        # Rows are alike in their first cells, which a list of figures and its row are not.
        return len({is_number(line.partition(self.delimiter)[0]) for line in lines}) == 1

    def _bare(self, line: str) -> int:
        """Its delimiters, less those of running text and of numbers such as 2,500."""
        spaced = 0 if self.delimiter == "\t" else line.count(f"{self.delimiter} ")
        grouped = len(re.findall(r" \d{1,3}(?=,\d{3}\b)", line)) if self.delimiter == "," else 0
        return line.count(self.delimiter) - spaced - grouped
