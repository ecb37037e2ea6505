"""All that a run is given, read and checked before any model is paid for."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from kpa_spark.config import Settings
from kpa_spark.inputs.arguments import check_arguments, check_tables, read_arguments
from kpa_spark.inputs.key_points import assign, for_topics, read_key_points
from kpa_spark.inputs.origins import Original, origin_table, settle_origins
from kpa_spark.inputs.previous import Previous
from kpa_spark.inputs.reader import Table
from kpa_spark.inputs.rows import store_rows
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.store import Store
from kpa_spark.schema import GROUP, KeyPoint
from kpa_spark.spark.tables import collect_together


class Inputs(NamedTuple):
    """What the user names: tables as paths or DataFrames, and the previous run's folder."""

    arguments: Table
    key_points: Table | None = None
    seeds: Table | None = None
    warrants: Table | None = None
    previous: str | None = None


class Given(NamedTuple):
    """The inputs, read."""

    # `ROWS`, and their number.
    rows: DataFrame
    size: int
    original: Original
    # Only listed where another input has to be spelled as they are.
    topics: list[str]
    key_points: list[KeyPoint]
    # Whether further key points are to be found.
    generate: bool
    previous: Previous | None
    # For the run's fingerprint.
    digests: dict[str, Any]

    def placed(self, arguments: DataFrame) -> list[KeyPoint]:
        """The user's and the previous run's key points, for each group that they apply to."""
        if not self.key_points and not self.previous:
            return []
        rows = arguments.select(*GROUP, "non_answer").distinct().collect()
        # A group of non-answers alone needs no key points, unless there is no other.
        groups = {row[:2] for row in rows if not row.non_answer} or {row[:2] for row in rows}
        points = assign(self.key_points, groups)
        if not self.previous or not self.generate:
            return points
        earlier = [point for point in self.previous.key_points if point[:2] in groups]
        worded = {(*point[:2], point.key_point) for point in earlier}
        added = [point for point in points if (*point[:2], point.key_point) not in worded]
        return list({point[:3]: point for point in earlier + added}.values())


def read_inputs(
    spark: SparkSession, inputs: Inputs, settings: Settings, out: str, store: Store
) -> Given:
    """Read and check them all. The folder `out` is no part of an input folder that holds it."""
    table = inputs.seeds if inputs.key_points is None else inputs.key_points
    points = [] if table is None else read_key_points(spark, table, settings.input)
    previous = Previous(spark, inputs.previous) if inputs.previous else None
    skip = [out, *([previous.path] if previous else [])]
    read = read_arguments(spark, inputs.arguments, settings, skip)
    stored, total, fingerprint = store_rows(read, store)
    lists = any(other is not None for other in inputs[1:])
    tables = origin_table(stored), *check_tables(stored, settings.input, lists)
    origins, *checks = collect_together(*tables)
    rows, count, original = settle_origins(stored, origins)
    # Without a folder's side files, the checks have to be made again.
    rows, topics = check_arguments(rows, settings, lists, checks if count == total else ())
    points = for_topics(points, topics)
    digests: dict[str, Any] = {"fingerprint": fingerprint, "seeded": inputs.seeds is not None}
    digests["key_points"] = digest(points) if points else None
    if previous:
        previous.respell(topics)
        digests["previous"] = previous.manifest["fingerprint"]
    return Given(
        rows, count, original, topics, points, inputs.key_points is None, previous, digests
    )
