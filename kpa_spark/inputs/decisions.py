"""What people have decided: a review's edits, and the codes that they gave to arguments."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Columns, Wanted
from kpa_spark.inputs.formats.kinds import records_of
from kpa_spark.inputs.groups import STANCE_HINT, stances
from kpa_spark.inputs.key_points import MAX_LENGTH
from kpa_spark.inputs.sources import format_of
from kpa_spark.spark.files import Files, shown

log = logging.getLogger(__name__)

ACTIONS = ("rename", "merge", "drop", "add", "theme", "accept", "reject")
EDIT_COLUMNS = ("action", "key_point_id", "value", "topic", "stance")
CODE_COLUMNS = ("arg_id", "key_point_ids", "offered")
# What a coder writes for an argument that makes none of the key points.
NONE = "none"


class Edit(NamedTuple):
    """Without a topic or a stance, it is for every group that has the key point."""

    action: str
    key_point_id: str = ""
    value: str = ""
    topic: str = ""
    stance: str = ""
    # Where it was written, for messages.
    place: str = ""

    def checked(self) -> "Edit":
        if self.action not in ACTIONS:
            problem = f"there is no action {self.action!r}. Write one of: {', '.join(ACTIONS)}"
        elif not self.key_point_id and self.action != "add":
            problem = "the key_point_id is empty. Take it from summary.csv"
        elif not self.value and self.action not in ("drop", "theme"):
            problem = f"{self.action} needs a value. Fill it in"
        elif len(self.value) > MAX_LENGTH:
            problem = f"the value is over {MAX_LENGTH:,} characters. Shorten it"
        else:
            return self
        raise InputError(f"{self.place}: {problem}.")


class Code(NamedTuple):
    """The key points that a person found in an argument."""

    ids: tuple[str, ...]
    # Those that they could choose from, if that may not have been all.
    offered: tuple[str, ...] = ()
    place: str = ""


def read_edits(files: Files, path: str) -> list[Edit]:
    columns = {name: Wanted((name,), required=name == "action") for name in EDIT_COLUMNS}
    edits, sides = [], stances(None) | {"": ""}
    for place, row in _rows(files, path, columns):
        if (stance := sides.get(row["stance"].lower())) is None:
            raise InputError(f"{place}: unknown stance {row['stance']!r}; {STANCE_HINT}.")
        row |= {"action": row["action"].lower(), "stance": stance}
        edits.append(Edit(**row, place=place).checked())
    return edits


def read_codes(files: Files, path: str) -> dict[str, Code]:
    """By `arg_id`. A row that is left empty has not been coded."""
    columns = {name: Wanted((name,), required=name != "offered") for name in CODE_COLUMNS}
    codes, empty = dict[str, Code](), []
    for place, row in _rows(files, path, columns):
        named = [own for own in re.split(r"[\s,;]+", row["key_point_ids"]) if own]
        ids = tuple(sorted({own for own in named if own.lower() != NONE}))
        code = Code(ids, tuple(row["offered"].split()), place)
        if not named:
            empty.append(place)
        elif (earlier := codes.setdefault(row["arg_id"], code)).ids != ids:
            raise InputError(f"{place}: {earlier.place} codes this argument otherwise. Remove one.")
    if empty and not codes:
        raise InputError(
            f"No row of {shown(path)} is coded. In key_point_ids, write each row's ids with spaces "
            f"between them, or {NONE}."
        )
    if empty:
        log.warning(f"Left out {len(empty):,} rows that are not coded. The first is in {empty[0]}.")
    return codes


def code_rows(codes: dict[str, Code]) -> list[tuple[str, str, str]]:
    """Of `CODE_COLUMNS`."""
    return [(own, " ".join(c.ids) or NONE, " ".join(c.offered)) for own, c in codes.items()]


def _rows(files: Files, path: str, columns: Columns) -> Iterator[tuple[str, dict[str, str]]]:
    if not files.exists(path) or files.is_folder(path):
        raise InputError(f"No such file: {shown(path)}. Check the path.")
    with files.reading(path) as file:
        content = file.read()
    kind = format_of(path) or "csv"
    chunks = [content] if kind == "xlsx" else [content, b"\n"]
    for line, values, problem, _ in records_of(chunks, kind, columns, shown(path)):
        if problem:
            raise InputError(f"{shown(path)}, line {line}: {problem}. Correct that line.")
        row = {name: " ".join((values.get(name) or "").split()) for name in columns}
        if any(row.values()):
            yield f"{shown(path)}, line {line}", row
