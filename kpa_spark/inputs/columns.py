"""Finding the wanted columns among a table's, by their names."""

import re
import shlex
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

from kpa_spark.errors import ColumnError, InputError

# A header is looked for in so many rows, and columns are judged by so many.
HEADER_SEARCH, SAMPLE_ROWS = 50, 1000
_MOST_LISTED = 500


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
    # Whether it holds people's words, so that it is checked, and can be found, by its content.
    prose: bool = False
    # Whether a JSON list is one value, and not a row for each item.
    whole: bool = False


class Name(str):
    """A column's name, with the others by which a flag can name it."""

    aliases: tuple[str, ...] = ()
    # What the file's first header row has, where the name is another row's.
    code = ""

    def also(self, *aliases: str, code: str = "") -> "Name":
        self.aliases, self.code = tuple(filter(None, aliases)), code
        return self


Columns = Mapping[str, Wanted]


def locate(columns: Columns, header: Sequence[str], where: str) -> dict[str, int]:
    """The position in `header` of each wanted column that it has."""
    positions = {}
    for role, wanted in columns.items():
        found = candidates(wanted, header)
        if len(found) > 1:
            names = " and ".join(repr(str(header[position])) for position in found)
            fix = f"Pass {offered(wanted, header, found)}" if wanted.flag else "Rename one"
            raise InputError(f"{where} has several {_noun(role)} columns: {names}. {fix}.")
        if found:
            positions[role] = found[0]
    return positions


def fits(columns: Columns, header: Sequence[str]) -> bool:
    """Whether it names every needed column."""
    return not missing(columns, {role for role in columns if candidates(columns[role], header)})


def missing(columns: Columns, found: Container[str | None]) -> list[str]:
    return [
        role
        for role, wanted in columns.items()
        if role not in found
        and (wanted.given is not None or (wanted.required and wanted.unless not in found))
    ]


def check_present(
    columns: Columns, found: Container[str | None], header: Sequence[str], where: str
) -> None:
    for role in missing(columns, found):
        wanted = columns[role]
        listed = [shlex.quote(_pasted(header, at)) for at in range(len(header))[:_MOST_LISTED]]
        more = f", and {len(header) - len(listed):,} more" * (len(header) > len(listed))
        present = ", ".join(name if name[0] == "'" else f"'{name}'" for name in listed) or "none"
        if wanted.given is not None:
            problem, fix = f"no column {wanted.given!r}", f"Correct {wanted.flag}"
        else:
            problem, fix = f"no {_noun(role)} column", f"Call one {wanted.names[0]!r}"
            problem += f", nor a {wanted.unless} column" if wanted.unless else ""
            fix += f", or name it with {wanted.flag}" if wanted.flag else ""
        raise ColumnError(f"{where} has {problem}. Its columns are: {present}{more}. {fix}.")


def offered(wanted: Wanted, header: Sequence[str], positions: Sequence[int]) -> str:
    """The flag with each of these columns, as a shell takes it."""
    names = (_pasted(header, at) for at in positions)
    return " or ".join(f"{wanted.flag}{'= '[n[0] != '-']}{shlex.quote(n)}" for n in names)


def candidates(wanted: Wanted, header: Sequence[str]) -> list[int]:
    """The positions of the columns that it could mean. `#3` means the third."""
    if wanted.given in header:
        return [position for position, name in enumerate(header) if name == wanted.given]
    names = [plain(name) for name in ([wanted.given] if wanted.given else wanted.names)]
    own = list(map(plain, header))
    first = [position for position, name in enumerate(own) if name in names[:1]]
    every = [position for position, name in enumerate(own) if name in names]
    if every or not wanted.given:
        return first if first and not wanted.ties else every
    aliases = (map(plain, getattr(name, "aliases", ())) for name in header)
    return [at for at, own in enumerate(aliases) if names[0] in {*own, f"#{at + 1}"}]


def distinct(names: Iterable[str]) -> list[str]:
    """No two alike in any case, and none empty, as a table's columns must be."""
    taken: dict[str, str] = {}
    for at, name in enumerate(names, 1):
        own = name or f"#{at}"
        tried = chain([own], (f"{own} ({number})" for number in count(2)))
        own = next(each for each in tried if each.casefold() not in taken)
        taken[own.casefold()] = own
    return list(taken.values())


def plain(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", name).rstrip(":*").casefold()


def _pasted(header: Sequence[str], at: int) -> str:
    """A name that stands for this column alone."""
    name = " ".join(header[at].split())
    is_own = name and name.isprintable() and candidates(Wanted((), given=name), header) == [at]
    return name if is_own else f"#{at + 1}"


def _noun(role: str) -> str:
    return role.rstrip("_0123456789") if re.fullmatch(r"\w+_\d+", role) else role
