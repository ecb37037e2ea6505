"""Which of a table's columns holds what, from their names and their first values.

A column of text comes with three more values, which `about` names: its header, the question that
stands in for a missing topic, and a doubt for the user to hear. Its table's rows also come whole:
`cells` and `labels` are JSON objects from each column's name to its value, and to its question.
"""

import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from kpa_spark.errors import ColumnError, InputError
from kpa_spark.inputs.columns import (
    Columns,
    Wanted,
    candidates,
    check_present,
    distinct,
    locate,
    offered,
    plain,
)
from kpa_spark.inputs.formats.records import storable
from kpa_spark.inputs.prose import CHOICES, filled, is_number, is_question, not_text, written_words

GUESSED = "no column has a usual name for the text, and only this one reads as open answers"
# In a folder, a file whose text is in such doubt gives way to those that name theirs.
LESSER = "no column has a usual name for the text, and no other reads as open answers"
# The doubt in the one row that stands for a folder's file without a text column.
NO_TEXT = "no text"
# A column with a tenth of another's words, such as "Other (please specify)", is no rival to it.
_MINOR = 0.1
_LONGEST_LABEL = 3
# Survey tools give this name to closed questions too.
_VAGUE = "response"
_ASKED = Wanted(("question text", "question"))

Values = Callable[[int], Sequence[str | None]]


class Layout(NamedTuple):
    header: Sequence[str]
    positions: dict[str, int]
    # The values that are the same in every row.
    fixed: dict[str, str]
    # Of all columns, where rows are to be kept whole.
    names: Sequence[str] = ()

    def values(self, cells: Sequence[str | None]) -> dict[str, str | None]:
        found = {role: cells[at] if at < len(cells) else "" for role, at in self.positions.items()}
        if self.names:
            found["cells"] = json.dumps(
                dict(zip(self.names, cells, strict=False)), ensure_ascii=False
            )
        return found | self.fixed


def about(role: str) -> tuple[str, str, str]:
    return f"{role}_header", f"{role}_question", f"{role}_doubt"


def roles_of(columns: Columns) -> list[str]:
    """The reader's columns, after each row's place and problem."""
    added = [own for role in columns if columns[role].prose for own in about(role)]
    return [*columns, *added, *(("cells", "labels", "order") if added else ())]


def whole(layout: Layout) -> Layout:
    """One that keeps all cells of a row."""
    last = (
        max(at for at, name in enumerate(layout.header) if name or not at) if layout.header else -1
    )
    header = layout.header[: max([last, *layout.positions.values()]) + 1]
    names = distinct(storable(getattr(name, "code", "") or name) for name in header)
    labels = json.dumps(dict(zip(names, header, strict=True)))
    return layout._replace(fixed=layout.fixed | {"labels": labels}, names=names)


def lay_out(
    columns: Columns, header: Sequence[str], values: Values, where: str, is_survey: bool = False
) -> Layout:
    """`values` gives a column's first cells. In a survey tool's export, headers are questions."""
    sample = cache(lambda at: filled(values(at)))
    texts = {role: wanted for role, wanted in columns.items() if wanted.prose}
    positions = locate({r: w for r, w in columns.items() if r not in texts}, header, where)
    fixed: dict[str, str] = {}
    for role, wanted in texts.items():
        found = candidates(wanted, header)
        readable = [at for at in found if not not_text(sample(at))]
        if len(found) > 1 and len(readable) != 1:
            locate({role: wanted}, header, where)
        at, doubt = next(iter(readable or found), None), ""
        kind = None if at is None else not_text(sample(at))
        if at is not None and kind:
            doubt = f"it seems to hold {kind}, and no open answers"
            is_meant = wanted.given or (kind == CHOICES and plain(header[at]) != _VAGUE)
            at = at if is_meant else None
        if at is None and not wanted.given:
            free = [at for at in range(len(header)) if at not in positions.values()]
            at, doubt = _likeliest(wanted, header, free, sample, where), GUESSED
            if at is None and kind:
                raise ColumnError(
                    f"{where} has no text column: {str(header[found[0]])!r} holds {kind}. Export "
                    f"the open answers, or pass {offered(wanted, header, found[:1])} to read it."
                )
        if at is not None:
            positions[role], (name, question, told) = at, about(role)
            is_found = doubt == GUESSED
            asks = (is_survey or is_found or len(header) == 1) and is_question(header[at])
            fixed |= {
                name: str(header[at]) or f"#{at + 1}",
                question: header[at] * asks,
                told: doubt,
            }
            if is_found and not asks and (asked := candidates(_ASKED, header)):
                del fixed[question]
                positions[question] = asked[0]
    check_present(columns, positions, header, where)
    if len({positions[role] for role in texts}) < len(texts):
        raise InputError(f"{where}: --text-column names one column twice. Remove one of the names.")
    layout = Layout(header, positions, fixed)
    return whole(layout) if texts else layout


def _likeliest(
    wanted: Wanted,
    header: Sequence[str],
    free: list[int],
    sample: Callable[[int], list[str]],
    where: str,
) -> int | None:
    sizes = {at: written_words(sample(at)) for at in free}
    likely = [at for at, size in sizes.items() if size and size >= _MINOR * max(sizes.values())]
    if len(header) == 1:
        likely = [
            at for at in free if not (all(map(is_number, sample(at))) or not_text(sample(at)))
        ]
    if len(likely) > 1:
        raise ColumnError(
            f"{where} has several columns that could be the text. Pass "
            f"{offered(wanted, header, likely)}."
        )
    for at in likely:
        # Without a header, the first answer would be lost as one.
        is_alone = len(header) == 1 or any(name.isdigit() for name in header)
        if is_alone and len(header[at].split()) > _LONGEST_LABEL and not is_question(header[at]):
            raise ColumnError(
                f"{where} has no text column, and seems to have no header. Add a first row that "
                f"calls the column 'text', or else pass {offered(wanted, header, [at])}."
            )
    return likely[0] if likely else None
