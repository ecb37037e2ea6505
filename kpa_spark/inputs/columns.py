"""Finding the wanted columns among a table's."""

import re
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

from kpa_spark.errors import InputError

# A header is looked for in so many lines.
HEADER_SEARCH = 50


@dataclass(frozen=True)
class Wanted:
    """A column to read. The first of `names` wins; a tie among the others is an error."""

    names: tuple[str, ...]
    required: bool = False
    # The flag that names this column, and what the user passed for it.
    flag: str | None = None
    given: str | None = None
    # Another column, with which this one is not required.
    unless: str | None = None
    # Whether the first name ties with the others, too.
    ties: bool = False


Columns = Mapping[str, Wanted]


def locate(columns: Columns, header: Sequence[str], where: str) -> dict[str, int]:
    """The position in `header` of each wanted column that it has."""
    positions = {}
    for role, wanted in columns.items():
        found = _candidates(wanted, header)
        if len(found) > 1:
            names = " and ".join(repr(header[position]) for position in found)
            same = len({header[position] for position in found}) == 1
            fix = f"Choose with {wanted.flag}" if wanted.flag and not same else "Rename one"
            raise InputError(f"{where} has several {role} columns: {names}. {fix}.")
        if found:
            positions[role] = found[0]
    return positions


def locate_all(columns: Columns, header: Sequence[str], where: str) -> dict[str, int]:
    """As `locate`, but a needed column that is missing is an error."""
    positions = locate(columns, header, where)
    check_present(columns, positions, header, where)
    return positions


def fits(columns: Columns, header: Sequence[str], where: str) -> bool:
    return not _missing(columns, locate(columns, header, where))


def find_header(
    lines: Iterable[Sequence[Sequence[str]]], columns: Columns, where: str
) -> tuple[int, int] | None:
    """The places of the first line that names the needed columns, and of its reading that does.

    A line comes as its readings, such as one for each delimiter, that with most cells first.
    """
    widest = 0
    for number, readings in enumerate(lines):
        filled = sum(map(bool, readings[0]))
        # A title is short. Below a row that is as full, a cell that reads "text" is data.
        for at, cells in enumerate(readings if widest <= 2 or filled > widest else []):
            if (len(cells) > 1 or at == 0) and fits(columns, cells, where):
                return number, at
        widest = max(widest, filled)
    return None


def _missing(columns: Columns, found: Container[str | None]) -> list[str]:
    return [
        role
        for role, wanted in columns.items()
        if role not in found
        and (wanted.given is not None or (wanted.required and wanted.unless not in found))
    ]


def check_present(
    columns: Columns, found: Container[str | None], header: Sequence[str], where: str
) -> None:
    for role in _missing(columns, found):
        wanted = columns[role]
        present = ", ".join(repr(name[:40]) for name in header[:20]) or "none"
        if wanted.given is not None:
            problem, fix = f"no column {wanted.given!r}", f"Correct {wanted.flag}"
        else:
            problem, fix = f"no {role} column", f"Call one {wanted.names[0]!r}"
            problem += f", nor a {wanted.unless} column" if wanted.unless else ""
            fix += f", or name it with {wanted.flag}" if wanted.flag else ""
        raise InputError(f"{where} has {problem}. Its columns are: {present}. {fix}.")


def _candidates(wanted: Wanted, header: Sequence[str]) -> list[int]:
    if wanted.given in header:
        return [position for position, name in enumerate(header) if name == wanted.given]
    names = [_plain(name) for name in ([wanted.given] if wanted.given else wanted.names)]
    plain = [_plain(name) for name in header]
    first = [position for position, name in enumerate(plain) if name in names[:1]]
    every = [position for position, name in enumerate(plain) if name in names]
    return first if first and not wanted.ties else every


def _plain(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+|[:*]\s*$", "", name).casefold()
