"""CSV in which a user's text is never a spreadsheet formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

# Apostrophes that were there already are guarded too, so that reading undoes writing exactly.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(columns)
    writer.writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return guard(value) if isinstance(value, str) else value
