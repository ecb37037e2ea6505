"""Say which column of which files became the text, and leave out a folder's side files."""

import json
import logging
from collections import defaultdict
from os.path import basename, dirname
from typing import NamedTuple

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from kpa_spark.errors import InputError
from kpa_spark.inputs.layout import LESSER, NO_TEXT
from kpa_spark.inputs.weights import check_commas, comma_measures
from kpa_spark.runs.redaction import redact
from kpa_spark.schema import CELLS, ROWS

log = logging.getLogger(__name__)

# The header of a row's text, any doubt that the reader has of that column, and its table's header.
_COLUMN = ("text_header", "text_doubt", "labels")
ORIGIN = (*_COLUMN, "given_weight")
# The doubt about a table that repeats another's texts.
COPY = "copy"
_MOST_NAMED, _SAMPLE = 10, 80


class Original(NamedTuple):
    """The user's own table."""

    # `CELLS`, and the numbers of its input rows and their characters.
    table: DataFrame
    rows: int
    characters: int
    # Each column's name, with its question where the header has both.
    labels: dict[str, str]


def origin_table(rows: DataFrame) -> DataFrame:
    """A row for each file and text column."""
    usable = F.col("reason").isNull() & (F.col("text") != "")
    first = F.when(usable, F.struct("line", F.substring("text", 1, 4 * _SAMPLE).alias("text")))
    return rows.groupBy("file", *_COLUMN).agg(
        F.count("*").alias("rows"),
        F.min(first).alias("first"),
        F.min("reason").alias("reason"),
        F.min(F.when(usable & F.col("text").contains("\ufffd"), F.col("line"))).alias("garbled"),
        F.count_if(F.col("topic") != "").alias("with_topic"),
        F.min(F.struct("row", "question")).alias("start"),
        F.count_if(F.col("question") == 0).alias("respondents"),
        F.sum(F.length("cells")).alias("characters"),
        *comma_measures(F.col("given_weight")),
    )


def settle_origins(
    rows: DataFrame, origins: list[Row] | None = None
) -> tuple[DataFrame, int, Original]:
    """`ROWS` without those of side files, their number, and the table that they are from.

    `origins` is the `origin_table`, if that has been collected.
    """
    found = sorted(origins or origin_table(rows).collect(), key=lambda row: row.start)
    aside = _side_files(found)
    found = [row for row in found if row.file not in aside]
    check_commas(found)
    _announce([row for row in found if row.first])
    if aside:
        names = ", ".join(map(basename, list(aside)[:_MOST_NAMED]))
        log.warning(
            f"Left out {len(aside):,} of the folder's files, which hold no answers: {names}"
        )
        rows = rows.where(~F.col("file").isin(*aside))
    count, *sizes = (
        sum(row[n] or 0 for row in found) for n in ("rows", "respondents", "characters")
    )
    labels: dict[str, str] = {}
    for header in dict.fromkeys(row.labels for row in found if row.labels):
        labels |= json.loads(header)
    return rows.select(*ROWS), count, Original(rows.select(*CELLS), sizes[0], sizes[1], labels)


def _side_files(origins: list[Row]) -> dict[str, Row]:
    without = {row.file: row for row in origins if row.text_doubt == NO_TEXT}
    lesser = {row.file: row for row in origins if row.text_doubt in (LESSER, COPY)}
    sure = [row for row in origins if row.file not in without and row.file not in lesser]
    if without and not sure and not lesser:
        raise InputError(next(iter(without.values())).reason)
    if not sure:
        return without
    for row in lesser.values():
        if row.text_doubt == LESSER and row.rows > sum(own.rows for own in sure):
            raise InputError(
                f"{row.file} seems to have its text in {row.text_header!r}, and {sure[0].file} "
                f"has it in {sure[0].text_header!r}. Name the files to read, or pass --text-column."
            )
    return without | lesser


def _announce(origins: list[Row]) -> None:
    by_column = defaultdict(list)
    for row in origins:
        by_column[row.text_header, "" if row.text_doubt == COPY else row.text_doubt].append(row)
    for (header, doubt), (row, *_) in list(by_column.items())[:_MOST_NAMED]:
        sample = " ".join(redact(row.first.text).split())[:_SAMPLE]
        said = f"column {header!r}, such as {sample!r}" if header else f"line, such as {sample!r}"
        if doubt:
            log.warning(
                f"The text of {basename(row.file)} is taken from the {said}: {doubt}. "
                "--text-column names another."
            )
        else:
            log.info(f"  the text is {'the' if header else 'each'} {said}")
    for row in [row for row in origins if row.garbled][:1]:
        log.warning(
            "Some characters could not be read, and show as \ufffd. If the file is not UTF-8, pass "
            f"--encoding. The first is in {row.file}, line {row.garbled}."
        )
    folders = {dirname(row.file) for row in origins if "=" not in row.file}
    if len(folders) > 1 and not any(row.with_topic for row in origins):
        log.warning(
            f"The files of {len(folders):,} folders are read as one topic. To make each folder a "
            "topic, pass --topic-column @folder."
        )
