"""The records of a JSON file: an object a line, an array of objects, or objects in a row."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, count, dropwhile, islice
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import SAMPLE_ROWS, Columns, candidates, fits, locate
from kpa_spark.inputs.formats.nesting import as_lists, nested_layout, rows_along
from kpa_spark.inputs.formats.records import MAX_DOCUMENT, Record, Start, storable, too_large
from kpa_spark.inputs.layout import Layout, lay_out, roles_of, whole

MAX_DEPTH = 100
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
    values = _checked(_line_values(rest) if in_lines else _document_values(rest, number, where))
    head = [] if start else list(islice(values, SAMPLE_ROWS))
    objects = _objects(_checked(_line_values(enumerate(start.head))) if start else head)
    if len(head) == 1 and objects and not _is_flat(objects, columns, alone=True):
        return _wrapped(objects[0], columns, where)
    if objects and not _is_flat(objects, columns):
        return _nested(chain(head, values), objects, columns, where)
    return _flat(chain(head, values), objects, columns, where, in_lines)


def can_be_cut(head: list[str], columns: Columns) -> bool:
    """Whether it has an object a line, and its first lines show every column that it must have."""
    in_lines = _is_in_lines(next(filter(str.strip, head)))
    return in_lines and _is_flat(_objects(_checked(_line_values(enumerate(head)))), columns)


def _flat(
    values: _Values, sample: list[dict[str, Any]], columns: Columns, where: str, in_lines: bool
) -> Iterator[Record]:
    """Objects may differ in their keys, and in which of the usual names they use."""
    needed = [role for role, wanted in columns.items() if wanted.required]
    layouts: dict[tuple[str, ...], Layout] = {}
    alone = whole(Layout(needed[:1], dict.fromkeys(needed[:1], 0), {}))
    for number, found, raw in values:
        if isinstance(found, str) and not in_lines and len(needed) == 1:
            yield Record(number, alone.values([storable(found)]))
        elif not isinstance(found, dict):
            yield _unread(number, found, raw)
        else:
            if (keys := tuple(found)) not in layouts:
                layouts[keys] = _layout(keys, sample, columns, f"{where}, line {number},")
            yield Record(number, layouts[keys].values(list(map(_text, found.values()))))


def _layout(
    keys: tuple[str, ...], sample: list[dict[str, Any]], columns: Columns, where: str
) -> Layout:
    if not fits(columns, keys):
        layout = Layout(keys, locate(columns, keys, where), {})
        return whole(layout) if "cells" in roles_of(columns) else layout
    return lay_out(columns, keys, lambda at: [_text(own.get(keys[at])) for own in sample], where)


def _nested(values: _Values, sample: list[Any], columns: Columns, where: str) -> Iterator[Record]:
    layout, anchor = nested_layout(sample, columns, where)
    # An id that stands above the texts would be the same for several.
    at = layout.positions.get("id")
    is_shared = at is not None and layout.header[at].count(".") < len(anchor) - 1
    uses = Counter[str | None]()
    for number, found, raw in values:
        if not isinstance(found, dict | list):
            yield _unread(number, found, raw)
            continue
        uses.clear()
        for row in rows_along(found, anchor):
            own = layout.values([_text(row.get(name)) for name in layout.header])
            if is_shared and own["id"]:
                uses[own["id"]] += 1
                own["id"] += f"-{uses[own['id']]}" * (uses[own["id"]] > 1)
            yield Record(number, own)


def _wrapped(document: dict[str, Any], columns: Columns, where: str) -> Iterator[Record]:
    """A file of one object. A record's `line` is its number."""
    listed = as_lists(document)
    records = _nested(iter([(1, listed, "")]), [listed], columns, where)
    return (record._replace(line=number) for number, record in enumerate(records, 1))


def _is_flat(objects: list[dict[str, Any]], columns: Columns, alone: bool = False) -> bool:
    """Whether the needed columns are keys of the objects themselves, and hold plain values."""
    for keys, own in {tuple(own): own for own in objects}.items():
        taken = [(w, own[keys[at]]) for w in columns.values() for at in candidates(w, keys)]
        holds_rows = any(
            w.required and not w.whole and isinstance(v, list | dict) for w, v in taken
        )
        # A lone object with a text of its own may still be a post with its replies.
        is_lone = alone and any(w.prose for w in columns.values()) and _has_records(own)
        if fits(columns, keys) and not holds_rows and not is_lone:
            return True
    return False


def _has_records(value: dict[str, Any]) -> bool:
    lists = (part for part in value.values() if isinstance(part, list) and len(part) > 1)
    return any(isinstance(part[0], dict) for part in lists)


def _objects(values: Iterable[tuple[int, Any, str]]) -> list[dict[str, Any]]:
    return [found for _, found, _ in values if isinstance(found, dict)]


def _checked(values: _Values) -> _Values:
    return (
        (n, RecursionError if _too_deep(found, raw) else found, raw) for n, found, raw in values
    )


def _unread(number: int, found: Any, raw: str) -> Record:
    return Record(number, {}, _TOO_DEEP if found is RecursionError else "not a JSON object", raw)


def _is_in_lines(first: str) -> bool:
    """A document that goes on below starts with a bracket, or ends its first line within one."""
    return not first.lstrip().startswith("[") and not first.rstrip().endswith(("{", "["))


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
    at, counted, on_one_line = int(in_array), 0, text.find("\n", 0, len(text.rstrip())) < 0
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
            raise too_large(where)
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
