"""CSV in which a user's text is never a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from typing import Any

# Apostrophes that were there already are guarded too, so that reading undoes writing exactly.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]\d[\d.,]*%?")


class Verbatim(str):
    """A cell of the user's own table. A signed number is no formula, and stays as it is."""


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_writer(out: Any, columns: Iterable[str]) -> Callable[[Iterable[Any]], None]:
    """Write the header to a text file, and give the function that adds a row."""
    writer = csv.writer(out)
    writer.writerow(map(guard, columns))
    return lambda row: writer.writerow(map(_cell, row))


def csv_text(columns: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    write = csv_writer(out := io.StringIO(), columns)
    for row in rows:
        write(row)
    return out.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Verbatim) and _NUMBER.fullmatch(value):
        return value
    return guard(value) if isinstance(value, str) else value
