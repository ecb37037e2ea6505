"""A summary's tables, added to its run folder."""

import logging
from dataclasses import dataclass

import pandas as pd
from pyspark.sql import DataFrame

from kpa_spark.inputs.previous import Previous
from kpa_spark.runs.folder import CACHE
from kpa_spark.runs.run import Analysis
from kpa_spark.schema import POINT
from kpa_spark.summary.changes import changed_points
from kpa_spark.summary.compare import compare

log = logging.getLogger(__name__)

# Every summary writes these, so a file in the way of one is noticed before the work is done.
OUTPUTS = (
    "summary.csv summary.json summary.md summary.xlsx report.html coverage.csv campaigns.csv "
    f"arguments matches unmatched unmatched.csv rejects rejects.csv {CACHE}"
).split()


@dataclass(frozen=True)
class Findings:
    summary: pd.DataFrame
    coverage: pd.DataFrame
    campaigns: pd.DataFrame
    arguments: DataFrame
    scores: DataFrame
    matches: DataFrame


def write_findings(run: Analysis, found: Findings, previous: Previous | None) -> None:
    outputs, settings, summary = run.outputs, run.settings.output, found.summary
    if non_answers := int(found.coverage["non_answers"].sum()):
        log.warning(
            f"{non_answers:,} of {run.counts['rows_kept']:,} arguments are non-answers, such as "
            '"n/a". They are counted apart, left out of the shares, and marked in unmatched/.'
        )
    run.counts |= {
        "arguments_matched": int(found.coverage["matched"].sum()),
        "stances_inferred": int(found.coverage["stances_inferred"].sum()),
        "non_answers": non_answers,
        "campaigns": len(found.campaigns),
        "key_points": len(summary),
    }
    if previous:
        outputs.add_csv("changes.csv", changed_points(summary, previous.summary))
        summary = _with_earlier_sources(summary, previous.summary)
    outputs.add_summary(summary, settings.quotes)
    outputs.add_csv("coverage.csv", found.coverage)
    outputs.add_csv("campaigns.csv", found.campaigns)
    outputs.add_arguments(found.arguments, found.matches)
    if settings.compare_by:
        outputs.add_csv("comparison.csv", compare(summary, found.arguments, found.matches))
    if run.command == "match" or settings.track2:
        outputs.add_predictions(found.scores)
    if settings.track2:
        outputs.add_track2_key_points(summary)
    for kind, table in run.model_outputs.items():
        run.folder.add_table(f"{CACHE}/{kind}", table)


def _with_earlier_sources(summary: pd.DataFrame, earlier: pd.DataFrame) -> pd.DataFrame:
    sources = {tuple(row[:3]): row[3] for row in earlier[[*POINT, "source_arg_id"]].to_numpy()}
    rows = summary[[*POINT, "source_arg_id"]].to_numpy()
    return summary.assign(source_arg_id=[row[3] or sources.get(tuple(row[:3])) for row in rows])
