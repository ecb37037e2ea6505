"""The stages of `kpa warrants`, in their order."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from kpa_spark.inputs.reader import Table
from kpa_spark.inputs.rows import check_readable, commonest_first, row_counts, store_rows, tally
from kpa_spark.runs.outputs import Outputs
from kpa_spark.runs.run import Run
from kpa_spark.schema import PLACE
from kpa_spark.warrants.score import choose, count_choices, rank_warrants, score_triples, triples_of
from kpa_spark.warrants.scorer import describe_scorer, open_scorer
from kpa_spark.warrants.tables import read_warrant_rows

_OTHER_COLUMNS = "name other columns (--help lists their flags)"
_OUTPUTS = ["choices", "choices.csv", "ranking", "ranking.csv", "rejects", "rejects.csv"]
_REJECTS = "file line reason id claim given_reason warrant warrant0 warrant1 raw".split()


def run_warrants(run: Run, table: Table) -> None:
    """Score each row's warrants, and publish the choices and the ranking in `run`'s folder."""
    folder, outputs, settings = run.folder, run.outputs, run.settings
    scorer = open_scorer(settings.warrants.warrant_model)
    run.findings["warrant_scorer"] = describe_scorer(scorer)

    with run.stage("read"):
        rows = read_warrant_rows(run.spark, table, settings, folder.path)
        rows, _, fingerprint = store_rows(rows, folder.store)
        named = rows.withColumnRenamed("reason", "given_reason")
        named = named.withColumnRenamed("problem", "reason")
        groups = commonest_first(tally(named, "reason").collect())
        check_readable(groups, settings.input.max_unreadable, _OTHER_COLUMNS)
        run.counts |= row_counts(groups, _OTHER_COLUMNS)
        if not (worker := run.begin(table, {"fingerprint": fingerprint}, [scorer], _OUTPUTS)):
            return
        rows = rows.where("problem is null")
    with run.stage("score"):
        scores, counts = score_triples(triples_of(rows), scorer, worker, folder.store)
    with run.stage("write"):
        choices = choose(rows, scores)
        run.counts |= counts | count_choices(choices)
        _add(outputs, "rejects", named.where("reason is not null").select(*_REJECTS), PLACE)
        _add(outputs, "choices", choices, PLACE, ["id", "choice", "score0", "score1"])
        _add(outputs, "ranking", rank_warrants(rows, scores), ["claim", "reason", "rank", *PLACE])
    folder.publish(run.manifest())


def _add(
    outputs: Outputs, name: str, table: DataFrame, order: list[str], in_csv: Sequence[str] = ()
) -> None:
    if (small := outputs.add_table(name, table, in_csv)) is not None:
        outputs.add_csv(f"{name}.csv", small.orderBy(*order).select(*(in_csv or small.columns)))
