"""The records of a JSON file: an object a line, an array of objects, or objects in a row."""

import json
import re
from collections.abc import Iterator
from itertools import chain, count, dropwhile
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Columns, check_present, locate
from kpa_spark.inputs.formats.records import Record, Start, storable

MAX_DEPTH = 100
MAX_DOCUMENT = 500_000_000
_TOO_DEEP = f"JSON nested more than {MAX_DEPTH} levels deep"
_BETWEEN = re.compile(r"[\s,]*")
# Numbers stay as they were typed, so that long ids keep their digits. pandas writes NaN for null.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)

# A value with its line and its text.
_Values = Iterator[tuple[int, Any, str]]


def json_records(
    lines: Iterator[str], columns: Columns, where: str, start: Start | None = None
) -> Iterator[Record]:
    numbered = dropwhile(
        lambda pair: not pair[1].strip(), enumerate(lines, start.line if start else 1)
    )
    number, first = next(numbered, (1, ""))
    in_lines, rest = bool(start) or _is_in_lines(first), chain([(number, first)], numbered)
    values = _line_values(rest) if in_lines else _document_values(rest, number, where)

    needed = [role for role, wanted in columns.items() if wanted.required]
    seen: dict[str, None] = {}
    layouts: dict[tuple[str, ...], dict[str, int]] = {}
    for number, found, raw in values:
        if found is RecursionError or _too_deep(found, raw):
            yield Record(number, {}, _TOO_DEEP, raw)
        elif isinstance(found, str) and not in_lines and len(needed) == 1:
            yield Record(number, {needed[0]: storable(found)})
        elif not isinstance(found, dict):
            yield Record(number, {}, "not a JSON object", raw)
        else:
            keys, cells = tuple(found), list(found.values())
            if keys not in layouts:
                layouts[keys] = locate(columns, keys, f"{where}, line {number},")
                seen |= dict.fromkeys(keys)
            yield Record(number, {role: _text(cells[at]) for role, at in layouts[keys].items()})
    if seen and not start:
        filled = {role for layout in layouts.values() for role in layout}
        check_present(columns, filled, [*seen], where)


def can_be_cut(head: list[str], columns: Columns, where: str) -> bool:
    """Whether it has an object a line, and its first lines show every column that it must have."""
    if not _is_in_lines(next(filter(str.strip, head))):
        return False
    try:
        return any(
            record.problem is None for record in list(json_records(iter(head), columns, where))
        )
    except InputError:
        return False


def _is_in_lines(first: str) -> bool:
    return not first.lstrip().startswith("[") and first.strip() != "{"


def _line_values(lines: Iterator[tuple[int, str]]) -> _Values:
    for number, line in lines:
        if raw := line.strip():
            try:
                yield number, _DECODER.decode(raw.removesuffix(",")), raw
            except ValueError:
                yield number, None, raw
            except RecursionError:
                yield number, RecursionError, raw


def _document_values(lines: Iterator[tuple[int, str]], number: int, where: str) -> _Values:
    """After a fault in a document there is no telling where a row starts, so it is an error."""
    text = _joined(lines, where)
    in_array = text.startswith("[")
    at, counted, on_one_line = int(in_array), 0, "\n" not in text.rstrip()
    for item in count(1):
        at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
        if text[at : at + 1] == ("]" if in_array else "") and not text[at + 1 :].strip():
            return
        number += text.count("\n", counted, at)
        counted = at
        try:
            found, at = _DECODER.raw_decode(text, at)
        except RecursionError:
            raise InputError(f"{where}, line {number}: {_TOO_DEEP}. Flatten it.") from None
        except ValueError as error:
            number += text.count("\n", counted, getattr(error, "pos", counted))
            raise InputError(
                f"{where}, line {number}, is not valid JSON: {getattr(error, 'msg', error)}. "
                "Correct that place, or export the file again if it was cut off."
            ) from None
        yield item if on_one_line else number, found, text[counted:at]


def _joined(lines: Iterator[tuple[int, str]], where: str) -> str:
    parts, size = [], 0
    for _, line in lines:
        parts.append(line.rstrip("\r\n"))
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise InputError(
                f"{where} is one JSON document of over {MAX_DOCUMENT:,} characters. Save it as "
                "JSON Lines, with one object on each line."
            )
    return "\n".join(parts).lstrip()


def _too_deep(value: Any, raw: str) -> bool:
    if raw.count("[") + raw.count("{") <= MAX_DEPTH:
        return False
    level = [value] if isinstance(value, list | dict) else []
    for _ in range(MAX_DEPTH):
        inside = (part.values() if isinstance(part, dict) else part for part in level)
        level = [item for items in inside for item in items if isinstance(item, list | dict)]
    return bool(level)


def _text(value: Any) -> str | None:
    if value is None:
        return None
    return storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
