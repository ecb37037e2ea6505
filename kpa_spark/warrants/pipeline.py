"""The stages of `kpa warrants`, in their order."""

from pyspark.sql import functions as F

from kpa_spark.inputs.reader import Table
from kpa_spark.inputs.rows import check_readable, row_counts, tally
from kpa_spark.runs.run import Run
from kpa_spark.warrants.score import (
    choose,
    count_choices,
    rank_warrants,
    score_triples,
    triples_of,
)
from kpa_spark.warrants.tables import read_warrant_rows

_OTHER_COLUMNS = "name other columns (--help lists their flags)"
_OUTPUTS = ["choices", "choices.csv", "ranking", "ranking.csv", "rejects", "rejects.csv"]


def run_warrants(run: Run, table: Table) -> None:
    folder, outputs, scorer = run.folder, run.outputs, run.warrant_scorer()

    with run.stage("read"):
        rows = folder.store("rows", read_warrant_rows(run.spark, table, run.settings, folder.path))
        rejects = rows.withColumnRenamed("reason", "given_reason")
        rejects = rejects.withColumnRenamed("problem", "reason")
        groups = tally(rejects)
        check_readable(groups, run.settings.input.max_unreadable, _OTHER_COLUMNS)
        run.counts |= row_counts(groups, _OTHER_COLUMNS)
        run.record_input(table, rows)
        if not run.begin(_OUTPUTS):
            return
        outputs.add_warrant_rejects(rejects.where(F.col("reason").isNotNull()))
        rows = rows.where(F.col("problem").isNull())
    with run.stage("score"):
        scores, counts = score_triples(triples_of(rows), scorer, run.worker, folder.store)
        run.counts |= counts
    with run.stage("write"):
        run.counts |= count_choices(outputs.add_choices(choose(rows, scores)))
        outputs.add_ranking(rank_warrants(rows, scores))
    folder.publish(run.manifest())
