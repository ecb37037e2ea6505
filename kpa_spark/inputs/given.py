"""A run's inputs, read and checked before any model is paid for."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.inputs.arguments import argument_columns, as_arguments, check_arguments, count_rows
from kpa_spark.inputs.key_points import assign, for_topics, read_key_points
from kpa_spark.inputs.previous import Previous
from kpa_spark.inputs.reader import Table, read_table
from kpa_spark.models.folder import ModelFolder
from kpa_spark.runs.run import Analysis, digest
from kpa_spark.schema import KeyPoint
from kpa_spark.summary.compare import check_subsets
from kpa_spark.warrants.attach import WarrantFinder
from kpa_spark.warrants.tables import read_candidates

log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    arguments: Table
    key_points: Table | None = None
    seeds: Table | None = None
    warrants: Table | None = None
    previous: str | None = None


@dataclass(frozen=True)
class Given:
    """What a run gets beside its arguments."""

    key_points: list[KeyPoint]
    # Whether further key points are to be found.
    generate: bool
    warrants: WarrantFinder | None
    previous: Previous | None
    precision: str

    def key_points_of(self, groups: list[tuple[str, str]]) -> list[KeyPoint]:
        points = assign(self.key_points, groups)
        if not self.previous or not self.generate:
            return points
        present = set(groups)
        earlier = [point for point in self.previous.key_points if point[:2] in present]
        worded = {(*point[:2], point.key_point) for point in earlier}
        added = [point for point in points if (*point[:2], point.key_point) not in worded]
        return list({point[:3]: point for point in earlier + added}.values())

    def known(self, model: ModelFolder | None) -> DataFrame | None:
        """The model's outputs in the previous run."""
        return self.previous.outputs_of(model, self.precision) if self.previous and model else None


def read_inputs(run: Analysis, inputs: Inputs) -> tuple[DataFrame, Given]:
    spark, settings = run.spark, run.settings
    if settings.matching.budget and not run.matcher.cross_encoder:
        log.warning("--budget has no effect: it limits RoBERTa, which this matcher does not use.")
    points = read_given_points(spark, inputs, settings)
    previous = Previous(spark, inputs.previous) if inputs.previous else None
    skip = [run.folder.path, *([previous.path] if previous else [])]
    rows = run.store("rows", read_arguments(spark, inputs.arguments, settings, skip))
    rows, topics = check_arguments(rows, settings.input)
    points = for_topics(points, topics)
    if settings.output.compare_by:
        check_subsets(rows, settings.output.compare_by)
    run.record_input(inputs.arguments, rows)
    run.inputs |= {
        "key_points": digest(points) if points else None,
        "seeded": inputs.seeds is not None,
    }
    if previous:
        previous.respell(topics)
        run.inputs["previous"] = previous.manifest["fingerprint"]
    warrants = _warrant_finder(run, inputs.warrants, topics)
    return rows, Given(points, inputs.key_points is None, warrants, previous, settings.precision)


def read_given_points(spark: SparkSession, inputs: Inputs, settings: Settings) -> list[KeyPoint]:
    table = inputs.seeds if inputs.key_points is None else inputs.key_points
    return [] if table is None else read_key_points(spark, table, settings.input)


def read_arguments(
    spark: SparkSession, table: Table, settings: Settings, skip: list[str]
) -> DataFrame:
    columns = argument_columns(settings.input, settings.output.compare_by)
    rows = read_table(spark, table, columns, settings.input.format, skip)
    return as_arguments(rows, settings.input)


def set_rejects_aside(run: Analysis, rows: DataFrame) -> DataFrame:
    counts, run.findings["other_languages"] = count_rows(rows)
    run.counts |= counts
    run.outputs.add_rejects(rows.where(F.col("reason").isNotNull()))
    return rows.where(F.col("reason").isNull())


def _warrant_finder(run: Analysis, table: Table | None, topics: list[str]) -> WarrantFinder | None:
    mine, offered = run.settings.warrants.mine_warrants, []
    if table is None and not mine:
        return None
    if table is not None:
        offered = read_candidates(run.spark, table, run.settings.input, topics)
        run.inputs["warrants"] = digest(offered)
    return WarrantFinder(offered, mine, run.warrant_scorer(), run.form_model, run.worker)
