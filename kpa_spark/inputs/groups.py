"""The ways that people write a topic and a stance."""

from collections import Counter
from collections.abc import Iterable, Mapping
from unicodedata import normalize

import pandas as pd

from kpa_spark.errors import InputError

MAX_SUBSETS = 200
_SPELLINGS = {
    "pro": "pro, 1, +1, 1.0, +1.0, 1,0, 1.00, for, in favor, in favour, in favor of, in favour of, "
    "support, agree, 1e+00",
    "con": "con, -1, -1.0, -1,0, -1.00, \u22121, \u20131, contra, against, oppose, disagree, "
    "-1e+00",
    "": "neutral",
}
ZEROS = ("0", "0.0", "0,0", "0.00")
STANCE_HINT = "write pro or con (or 1 or -1), or leave it empty"


def stances(zero: str | None) -> dict[str, str]:
    """Each spelling's stance. `zero` is the setting that says what 0 means."""
    known = {word: stance for stance, words in _SPELLINGS.items() for word in words.split(", ")}
    return known | dict.fromkeys(ZEROS, "con" if zero == "con" else "")


def ambiguous_zero(file: str, line: int) -> InputError:
    return InputError(
        f"{file}, line {line}: the stance 0 could mean con or neutral, since no row says con. "
        "Pass --stance-zero con or neutral, or write it as that word."
    )


def usual_spellings(uses: Mapping[str, int], known: Iterable[str] = ()) -> dict[str, str]:
    """For each topic, that among those which differ only in case which is known, or used most."""
    ranked = [*known, *sorted(uses, key=lambda topic: -uses[topic])]
    usual = {folded(topic): topic for topic in reversed(ranked)}
    return {topic: usual[folded(topic)] for topic in uses}


def folded(topic: str) -> str:
    """Equal for the spellings of one topic."""
    return normalize("NFC", topic).casefold()


def with_groups(
    table: pd.DataFrame, zero: str | None = None, topics: Iterable[str] = ()
) -> pd.DataFrame:
    """A small table with its stances and topics in their one spelling."""
    written = table["stance"].str.lower().str.split().str.join(" ")
    sides = written.map(stances(zero) | {"": ""})
    for file, line, stance in table[sides.isna()][["file", "line", "stance"]].to_numpy():
        raise InputError(f"{file}, line {line}: unknown stance {stance!r}; {STANCE_HINT}.")
    if not zero and "pro" in set(sides) and "con" not in set(sides):
        for row in table[written.isin(ZEROS)].itertuples():
            raise ambiguous_zero(str(row.file), int(str(row.line)))
    spaced = table["topic"].str.split().str.join(" ")
    return table.assign(stance=sides, topic=spaced.map(usual_spellings(Counter(spaced), topics)))


def check_topics(named: Iterable[str], topics: list[str], what: str) -> None:
    """Key points or warrants that apply nowhere are a mistake."""
    own = set(named)
    if own and "" not in own and own.isdisjoint(topics):
        raise InputError(
            f"The {what} are for no topic in the input: they have {min(own)!r}, and the input has "
            f"{repr(topics[0]) if topics[0] else 'none'}. Spell the topics alike, pass --topic, or "
            f"empty the topic column of the {what} to use them for every topic."
        )


def check_subsets(column: str, values: int) -> None:
    if values > MAX_SUBSETS:
        raise InputError(
            f"The column {column!r} has more than {MAX_SUBSETS} values, too many to compare. Group "
            "them, such as dates into years, or compare by another column."
        )
