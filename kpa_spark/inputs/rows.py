"""Accounting for a user's rows: their fingerprint, and how many are left out and why."""

import logging
from collections.abc import Iterable

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from kpa_spark.errors import InputError
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.store import Store
from kpa_spark.schema import PLACE

log = logging.getLogger(__name__)

# Sound files have any number of such rows.
_ORDINARY_REASONS = ("empty ", "rejected by", "not English")
_FEW_ROWS = 20


def store_rows(rows: DataFrame, store: Store) -> tuple[DataFrame, int, str]:
    """The rows, their number, and a fingerprint that owes nothing to how Spark divided them."""
    hashes = F.xxhash64(F.to_json(F.struct(*rows.columns))).cast("decimal(38)")
    table, counts = store.counted("rows", rows, hashes=F.sum(hashes).cast("string"))
    return table, counts["rows"], digest(counts)


def tally(rows: DataFrame, *keys: str) -> DataFrame:
    """The `rows` and the first `place` for each value of `keys`."""
    place = F.min(F.struct(*PLACE)).alias("place")
    return rows.groupBy(*keys).agg(F.count("*").alias("rows"), place)


def commonest_first(groups: Iterable[Row]) -> list[Row]:
    """A `tally` by `reason`, as the functions below take it."""
    return sorted(groups, key=lambda group: (-group.rows, group.place))


def row_counts(groups: list[Row], fix: str) -> dict[str, int]:
    """The manifest's counts. Warns of every row that is left out, and refuses if all are."""
    read = sum(group.rows for group in groups)
    kept = sum(group.rows for group in groups if not group.reason)
    if not kept:
        raise no_usable_rows(groups, fix)
    for group in groups:
        if group.reason:
            log.warning(
                f"Left out {group.rows:,} of {read:,} rows: {group.reason}. {first_place(group)}"
            )
    return {"rows_read": read, "rows_kept": kept, "rows_rejected": read - kept}


def check_readable(groups: list[Row], most: float, fix: str) -> None:
    """Many rows that cannot be read mean a damaged file, whose rest would be a skewed sample."""
    broken = [g for g in groups if g.reason and not g.reason.startswith(_ORDINARY_REASONS)]
    count, read = (sum(group.rows for group in some) for some in (broken, groups))
    if count > max(_FEW_ROWS, most * read):
        raise InputError(
            f"{count:,} of {read:,} rows cannot be read, which is over {most:.0%}: "
            f"{broken[0].reason}. {first_place(broken[0])} Correct them, {fix}, or raise "
            "--max-unreadable."
        )


def first_place(group: Row) -> str:
    return f"The first is in {group.place.file}, line {group.place.line}."


def no_usable_rows(groups: list[Row], fix: str) -> InputError:
    if not groups:
        return InputError("The input has no rows. Give a table with a header and a text per row.")
    top = groups[0]
    count = sum(group.rows for group in groups if group.reason == top.reason)
    return InputError(
        f"The input has no usable rows. {count:,} were rejected for this reason: {top.reason} "
        f"(first in {top.place.file}, line {top.place.line}). Correct them, or {fix}."
    )
