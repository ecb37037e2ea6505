"""Records that lie within a JSON wrapper or under a nested path. A column's name is its path."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

from kpa_spark.errors import ColumnError
from kpa_spark.inputs.columns import (
    SAMPLE_ROWS,
    Columns,
    Name,
    Wanted,
    candidates,
    offered,
)
from kpa_spark.inputs.layout import Layout, lay_out
from kpa_spark.inputs.prose import filled, not_text

Path = tuple[str, ...]
# More paths are the keys of a lookup table, and no columns.
_MOST_PATHS = 2000


def as_lists(value: Any) -> Any:
    """With each table that is kept as a mapping, as by pandas or by id, made a list of objects."""
    if not isinstance(value, dict) or not value:
        return value
    parts, names, data = list(value.values()), value.get("columns", []), value.get("data", [])
    if _is_list_of(names, str) and _is_list_of(data, list):
        return [dict(zip(names, row, strict=False)) for row in data]
    if all(isinstance(part, dict) for part in parts):
        keys = list(parts[0])
        if (
            keys
            and _are_ids(keys)
            and all(list(part) == keys for part in parts)
            and _is_flat(parts)
        ):
            return [{name: part[key] for name, part in value.items()} for key in keys]
        if len(parts) > 1 and _are_ids(value):
            return [{"id": key} | part for key, part in value.items()]
    columns = all(_is_list_of(part, str | int | None) for part in parts)
    if columns and len(parts) > 1 and len(set(map(len, parts))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return {name: as_lists(part) for name, part in value.items()}


def nested_layout(records: list[Any], columns: Columns, where: str) -> tuple[Layout, Path]:
    """The layout of the rows that `rows_along` gives for the path, which is that of the text."""
    sample: dict[Path, list[str]] = defaultdict(list)
    for path, value in (leaf for record in records for leaf in _leaves(record, ())):
        if path in sample or len(sample) < _MOST_PATHS:
            sample[path].append(str(value))
    role = next((role for role, wanted in columns.items() if wanted.required), next(iter(columns)))
    paths, wanted = list(sample), columns[role]
    header = list(map(_name, paths))
    named = _ending_in(wanted, paths)
    if len(named) > 1:
        # A wrapper's own title or description stands once, beside many records.
        sizes = {
            at: len(sample[paths[at]]) * (not not_text(filled(sample[paths[at]]))) for at in named
        }
        named = [at for at in named if sizes[at] > 1] or named
    if len(named) > 1 and wanted.flag:
        raise ColumnError(f"{where} has several texts. Pass {offered(wanted, header, named)}.")
    if len(named) == 1 and not wanted.given:
        wanted = replace(wanted, names=(header[named[0]],))
    own = {role: wanted}
    found = lay_out(own, header, lambda at: sample[paths[at]], where)
    anchor = paths[found.positions[role]]

    # The other columns are those of the text's own object, or else of the nearest around it.
    for other, rest in ((other, rest) for other, rest in columns.items() if other != role):
        near = [at for at in _ending_in(rest, paths) if rest.given or _is_around(paths[at], anchor)]
        nearest = max(
            near, key=lambda at: _is_around(paths[at], anchor) * len(paths[at]), default=None
        )
        own[other] = rest if nearest is None else replace(rest, given=header[nearest])
    return lay_out(own, header, lambda at: sample[paths[at]], where), anchor


def rows_along(value: Any, anchor: Path, above: Path = ()) -> Iterator[dict[str, Any]]:
    """A flat row for each value at `anchor`, with all that stands in the objects around it."""
    if isinstance(value, list):
        for item in value or [None]:
            yield from rows_along(item, anchor, above)
    elif not isinstance(value, dict) or not anchor:
        yield {".".join(above): value}
    else:
        around = dict(_flat({key: part for key, part in value.items() if key != anchor[0]}, above))
        for row in rows_along(value.get(anchor[0]), anchor[1:], (*above, anchor[0])):
            yield around | row


def _flat(value: Mapping[str, Any], above: Path) -> Iterator[tuple[str, Any]]:
    for key, part in value.items():
        if isinstance(part, dict):
            yield from _flat(part, (*above, key))
        elif not _is_list_of(part, dict):
            yield ".".join((*above, key)), part


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict):
        for key, part in islice(value.items(), _MOST_PATHS):
            yield from _leaves(part, (*path, key))
    elif isinstance(value, list):
        for item in value[:SAMPLE_ROWS]:
            yield from _leaves(item, path)
    elif value is not None and path:
        yield path, value


def _name(path: Path) -> Name:
    return Name(".".join(path)).also(*(".".join(path[at:]) for at in range(1, len(path))))


def _ending_in(wanted: Wanted, paths: list[Path]) -> list[int]:
    """The paths that a flag names, or whose last key is one of the usual names."""
    return candidates(wanted, [_name(path) if wanted.given else path[-1] for path in paths])


def _is_around(path: Path, anchor: Path) -> bool:
    return path[:-1] == anchor[: len(path) - 1]


def _is_list_of(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _is_flat(parts: list[dict[str, Any]]) -> bool:
    return not any(isinstance(cell, dict) for part in parts for cell in part.values())


def _are_ids(keys: Iterable[str]) -> bool:
    return all(any(map(str.isdigit, key)) for key in keys)
