"""People's edits and codes within a run: on Spark's tables, and in the files that keep them."""

import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.errors import InputError
from kpa_spark.inputs.decisions import (
    CODE_COLUMNS,
    EDIT_COLUMNS,
    Code,
    Edit,
    code_rows,
    read_codes,
    read_edits,
)
from kpa_spark.inputs.given import Given
from kpa_spark.matching.score import Scored
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.outputs import Outputs
from kpa_spark.runs.results import CODES, REVIEW, UNREVIEWED
from kpa_spark.schema import GROUP, POINT, SCORES, KeyPoint, ancestors, ddl
from kpa_spark.spark.files import Files
from kpa_spark.spark.tables import collect_together, small_table
from kpa_spark.summary.edits import Group, Plan, codes_of_known, named_arguments

log = logging.getLogger(__name__)

_POINT = "topic string, stance string, key_point_id string"


class Decisions(NamedTuple):
    """The edits and the codes that a run is given."""

    edits: list[Edit]
    codes: dict[str, Code]

    @classmethod
    def read(cls, spark: SparkSession, settings: Settings, given: Given) -> Self | None:
        """A run that goes on from a reviewed one keeps its edits."""
        files, review, coded = Files(spark), settings.input.review, settings.input.codes
        earlier = given.previous.edits if given.previous and given.generate else []
        if not (earlier or review or coded):
            return None
        if settings.matching.budget:
            raise InputError("Edits and codes need every match. Run without --budget.")
        kept = {edit[:-1] for edit in earlier}
        new = [own for own in read_edits(files, review) if own[:-1] not in kept] if review else []
        return cls(earlier + new, read_codes(files, coded) if coded else {})

    @property
    def digest(self) -> str:
        codes = sorted((arg_id, code.ids) for arg_id, code in self.codes.items())
        return digest([[edit[:-1] for edit in self.edits], codes])

    def additions(self, points: DataFrame, arguments: DataFrame) -> list[KeyPoint]:
        """The key points that the edits add to these."""
        return self._plan(points, arguments, [])[0].added

    def applied(
        self,
        points: DataFrame,
        added: Sequence[KeyPoint],
        scored: Scored,
        arguments: DataFrame,
        outputs: Outputs,
    ) -> tuple[DataFrame, Scored, DataFrame]:
        """The key points, their scores and the arguments, as people have decided.

        `points` hold those that were `added`. The decisions go to `outputs`.
        """
        spark, (plan, before, known) = points.sparkSession, self._plan(points, arguments, added)
        for warning in plan.warnings():
            log.warning(warning)
        plan.let_stand(codes := codes_of_known(self.codes, known))
        if self.edits:
            add_review(outputs, self.edits, before)
        if codes:
            outputs.add_rows(CODES, CODE_COLUMNS, code_rows(codes))
        scores, matches = (_decided(table, plan, arguments) for table in scored[:2])
        rows = [(*p, line) for p, line in zip(plan.points.values(), lineages(plan), strict=True)]
        columns = dict.fromkeys(KeyPoint._fields, "string") | {"ancestors": "array<string>"}
        answers = sorted({arg_id for (_, arg_id), says in plan.verdicts.items() if says})
        blank = F.col("non_answer") & ~F.col("arg_id").isin(answers)
        decided = scored._replace(scores=scores, matches=matches)
        return (
            small_table(spark, rows, ddl(columns)),
            decided,
            arguments.withColumn("non_answer", blank),
        )

    def _plan(
        self, points: DataFrame, arguments: DataFrame, added: Sequence[KeyPoint]
    ) -> tuple[Plan, list[KeyPoint], dict[str, Group]]:
        named = arguments.where(F.col("arg_id").isin(named_arguments(self.edits, self.codes)))
        rows, groups, found = collect_together(
            points.select(*KeyPoint._fields, "place"),
            arguments.select(*GROUP).distinct(),
            named.select("arg_id", *GROUP),
        )
        new, known = {point[:3] for point in added}, {row.arg_id: row[1:] for row in found}
        in_order = sorted(rows, key=lambda row: (*row[:2], row.place))
        before = [KeyPoint(*row[:-1]) for row in in_order if row[:3] not in new]
        return Plan(before, [row[:2] for row in groups], known, self.edits), before, known


def lineages(plan: Plan) -> list[list[str]]:
    """The ids above each of its key points, nearest first."""
    parents = {k: (*k[:2], p.parent_id) if p.parent_id else None for k, p in plan.points.items()}
    return [[key[2] for key in line] for line in ancestors(parents).values()]


def add_review(outputs: Outputs, edits: Iterable[Edit], before: list[KeyPoint] | None) -> None:
    outputs.add_rows(REVIEW, EDIT_COLUMNS, (edit[:-1] for edit in edits))
    if before is not None:
        schema = pa.schema([(name, pa.string()) for name in KeyPoint._fields])
        with outputs.folder.writing(UNREVIEWED) as file:
            pq.write_table(pa.Table.from_pylist([own._asdict() for own in before], schema), file)


def _decided(scores: DataFrame, plan: Plan, arguments: DataFrame) -> DataFrame:
    spark, pair = scores.sparkSession, [*POINT, "arg_id"]
    said = [(*key, arg_id, says) for (key, arg_id), says in plan.verdicts.items()]
    verdicts = small_table(spark, said, f"{_POINT}, arg_id string, says boolean")
    kept = [(*key, target) for key, target in plan.targets.items() if target]
    targets = F.broadcast(small_table(spark, kept, f"{_POINT}, target string"))
    # Where the model saw no sentence that makes the point, the whole text stands for one.
    texts = arguments.select("arg_id", "text", "text_id")
    whole = {"sentence": F.col("text"), "start": F.lit(0), "end": F.length("text")}
    accepted = (
        verdicts.where("says").join(scores.drop("text_id"), pair, "left").join(texts, "arg_id")
    )
    accepted = accepted.withColumns({name: F.coalesce(name, own) for name, own in whole.items()})
    others = scores.join(F.broadcast(verdicts), pair, "anti").select(*SCORES)
    both = others.unionByName(accepted.withColumn("score", F.lit(1.0)).select(*SCORES))
    best = F.max(F.struct("score", (-F.col("start")).alias("earliest"), "sentence", "start", "end"))
    merged = both.join(targets, POINT).groupBy(*GROUP, "target", "arg_id", "text_id")
    found = merged.agg(best.alias("best")).select("*", "best.*")
    return found.withColumnRenamed("target", "key_point_id").select(*SCORES)
