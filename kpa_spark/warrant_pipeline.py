"""The stages of `kpa warrants`, in their order."""

from pyspark.sql import functions as F

from kpa_spark.io import outputs
from kpa_spark.io.reader import Table
from kpa_spark.io.rows import row_counts, tally
from kpa_spark.io.warrants import read_warrant_rows
from kpa_spark.models.warrant_scorer import fetch_scorer
from kpa_spark.run import Run
from kpa_spark.stages.score_warrants import (
    choose,
    count_choices,
    rank_warrants,
    score_triples,
    triples_of,
)


def run_warrants(run: Run, table: Table) -> None:
    folder, scorer = run.folder, run.warrant_scorer()

    with run.stage("read"):
        rows = folder.store("rows", read_warrant_rows(run.spark, table, run.settings, folder.path))
        rejects = rows.withColumnRenamed("reason", "given_reason")
        rejects = rejects.withColumnRenamed("problem", "reason")
        run.counts |= row_counts(tally(rejects), "name other columns; --help lists their flags")
        run.record_input(table, rows)
        if folder.holds(run.fingerprint):
            return
        fetch_scorer(scorer)
        outputs.add_warrant_rejects(folder, rejects.where(F.col("reason").isNotNull()))
        rows = rows.where(F.col("problem").isNull())
    with run.stage("score"):
        scores, counts = score_triples(triples_of(rows), scorer, run.worker, folder.store)
        run.counts |= counts
    with run.stage("write"):
        run.counts |= count_choices(outputs.add_choices(folder, choose(rows, scores)))
        outputs.add_ranking(folder, rank_warrants(rows, scores))
    folder.publish(run.manifest())
