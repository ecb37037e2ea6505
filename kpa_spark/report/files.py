"""A run's files for people."""

from typing import Any

from pyspark.sql import SparkSession

from kpa_spark.report.content import read_content
from kpa_spark.report.markdown import markdown
from kpa_spark.report.page import report_page
from kpa_spark.report.passages import Draw, spark_passages
from kpa_spark.report.workbook import write_workbook
from kpa_spark.runs.folder import RunFolder
from kpa_spark.runs.manifest import read_manifest, read_summary_manifest
from kpa_spark.spark.files import Files

REPORTS = ("report.html", "summary.md", "summary.xlsx")


def add_reports(
    draw: Draw,
    folder: RunFolder,
    tables: str,
    manifest: dict[str, Any],
    redact: bool = False,
) -> None:
    """`tables` is the folder that holds the run's tables."""
    content = read_content(folder.files, tables, manifest, redact)
    folder.add_file("report.html", report_page(draw, content))
    folder.add_file("summary.md", markdown(content))
    with folder.writing("summary.xlsx") as file:
        write_workbook(content, file)


def remake_reports(spark: SparkSession, path: str, redact: bool) -> None:
    files = Files(spark)
    read_summary_manifest(files, files.qualified(path))
    with RunFolder(spark, path) as folder:
        add_reports(
            spark_passages(spark), folder, folder.path, read_manifest(files, folder.path), redact
        )
        folder.amend()
