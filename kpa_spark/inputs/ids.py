"""Tidy cells, and ids for the rows that have none."""

from collections.abc import Sequence

from pyspark.sql import Column, Window
from pyspark.sql import functions as F


def tidy(name: str) -> Column:
    return F.trim(F.regexp_replace(F.coalesce(name, F.lit("")), r"(?U)\s+", " "))


def filled(value: Column, otherwise: Column) -> Column:
    return F.when(value != "", value).otherwise(otherwise)


def filled_id(content: Sequence[Column | str], order: Sequence[str]) -> Column:
    """The column `id`, or one made of the row's content, which survives sorting and new rows."""
    hashed = F.substring(F.md5(F.to_json(F.struct("id", *content))), 1, 16)
    repeat = F.row_number().over(Window.partitionBy(hashed).orderBy(*order))
    generated = F.when(repeat == 1, hashed).otherwise(F.concat_ws("-", hashed, repeat))
    return filled(F.col("id"), generated)
