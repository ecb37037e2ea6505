"""`kpa compare`: the subsets of a finished run, from its tables alone."""

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import listed
from kpa_spark.errors import InputError
from kpa_spark.inputs.columns import Name, Wanted, check_present, locate
from kpa_spark.inputs.groups import check_subsets
from kpa_spark.inputs.ids import tidy
from kpa_spark.report.files import REPORTS, add_reports
from kpa_spark.report.passages import spark_passages
from kpa_spark.runs.fingerprint import digest
from kpa_spark.runs.folder import CACHE, RunFolder
from kpa_spark.runs.manifest import read_summary_manifest
from kpa_spark.runs.outputs import Outputs
from kpa_spark.runs.results import read_mask, read_summary
from kpa_spark.runs.store import read_back
from kpa_spark.schema import KEPT_ARGUMENTS, MATCHES, POINT, SUMMARY, ddl
from kpa_spark.spark.files import Files, shown
from kpa_spark.spark.tables import small_table
from kpa_spark.summary.compare import compare

_POINTS = [*POINT, "rank", "key_point"]


def compare_run(
    spark: SparkSession, run: str, by: list[str], least: int | None, folder: RunFolder
) -> None:
    """Publish in `folder` a copy of the run, less its cache, compared `by` these columns."""
    files = Files(spark)
    manifest = read_summary_manifest(files, run := files.qualified(run))
    arguments, settings = _with_subsets(spark, run, manifest, by), manifest["settings"]["output"]
    settings["compare_by"] = by if len(by) > 1 else by[0]
    settings["min_subset"] = least = least or settings.get("min_subset", 5)
    manifest["fingerprint"] = digest([manifest["fingerprint"], by, least])
    made = {"comparison.csv", *REPORTS}
    kept = sorted((set(manifest["outputs"]) - made - {CACHE}) & files.names(run))
    if not folder.begin(manifest["fingerprint"], [*kept, *made]):
        return
    rows = [[row[name] for name in _POINTS] for row in read_summary(files, run)]
    summary = small_table(spark, rows, ddl({name: SUMMARY[name] for name in _POINTS}))
    matches = read_back(spark, f"{run}/matches", MATCHES)
    outputs = Outputs(folder, read_mask(files, run) if settings.get("redact") else None)
    outputs.add_csv("comparison.csv", compare(summary, arguments, matches, by, least))
    for name in kept:
        folder.add_copy(name, f"{run}/{name}")
    add_reports(spark_passages(spark), folder, folder.new, manifest)
    folder.publish(manifest)


def _with_subsets(spark: SparkSession, run: str, manifest: dict, by: list[str]) -> DataFrame:
    arguments = read_back(spark, f"{run}/arguments", KEPT_ARGUMENTS).fillna({"non_answer": False})
    if not (coded := manifest.get("coded")):
        if by != listed(manifest["settings"]["output"]["compare_by"]):
            raise InputError(
                f"An earlier release made {shown(run)}, and kept no other columns of the input. "
                "Summarise it again, with --compare-by."
            )
        return arguments.withColumn("subsets", F.array("subset"))
    header = [Name(name).also(label) for name, label in coded["labels"].items()]
    wanted = {f"subset_{at}": Wanted((), False, "--by", name) for at, name in enumerate(by)}
    where = f"The input of {shown(run)}"
    check_present(wanted, places := locate(wanted, header, where), header, where)
    table = read_back(spark, f"{run}/coded")
    table = table.toDF(*(f"c{at}" for at in range(len(table.columns))))
    values = F.array(*(tidy(f"c{at}") for at in places.values())).alias("subsets")
    writers = table.select(F.col(f"c{len(header)}").alias("respondent_id"), values)
    sizes = writers.select(F.posexplode("subsets")).distinct().groupBy("pos").count()
    for at, size in sizes.collect():
        check_subsets(by[at], size)
    return arguments.join(writers, "respondent_id", "inner")
