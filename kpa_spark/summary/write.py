"""A summary's tables, added to its run folder."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kpa_spark import schema
from kpa_spark.config import Settings, listed
from kpa_spark.inputs.arguments import question_tags
from kpa_spark.inputs.origins import Original
from kpa_spark.matching.score import Scored
from kpa_spark.runs.folder import CACHE
from kpa_spark.runs.outputs import Outputs
from kpa_spark.runs.redaction import redact
from kpa_spark.runs.results import LABELS, UNMASKED_SUMMARY, Row, flat_columns, flat_row
from kpa_spark.runs.store import Store
from kpa_spark.schema import CODEBOOK, COVERAGE, GROUP, SUMMARY, THEMES
from kpa_spark.spark.tables import collect_together
from kpa_spark.summary.changes import changed_points, with_earlier_sources
from kpa_spark.summary.coded import MOST_COLUMNS, add_coded
from kpa_spark.summary.compare import compare
from kpa_spark.summary.counts import coverage
from kpa_spark.summary.themes import theme_rows

log = logging.getLogger(__name__)

# Every summary writes these, so a file in the way of one is noticed before the work is done.
OUTPUTS = (
    "summary.csv summary.json summary.md summary.xlsx report.html coverage.csv campaigns.csv "
    "themes.csv codebook.csv coded "
    f"arguments matches unmatched unmatched.csv rejects rejects.csv {CACHE}"
).split()
MAX_JSON_PAIRS = 1_000_000


class Findings(NamedTuple):
    """The tables of `schema.py` that a run publishes."""

    summary: DataFrame
    arguments: DataFrame
    scored: Scored
    rejects: DataFrame
    campaigns: DataFrame
    # The previous run's summary.
    earlier: DataFrame | None
    # As `theme_counts` gives them.
    themes: DataFrame
    # The user's own table, and whether this run and the previous one both have weights.
    original: Original
    both_weighted: bool
    # `POINT` and `key_point`, of the key points that the summary lists.
    wordings: DataFrame


def write_findings(
    found: Findings, outputs: Outputs, given: Settings, all_scores: bool, store: Store
) -> tuple[dict[str, int], dict[str, Any]]:
    """Add the tables, with `all_scores` also `predictions`. Gives the counts and `coded`."""
    (summary, arguments, (scores, matches, *_), *_), settings = found, given.output
    in_order = ("topic", F.desc("stance"))
    if found.earlier is not None or settings.compare_by or settings.track2:
        summary = store("summary", summary)
    if found.earlier is not None:
        changes = changed_points(summary, found.earlier, found.both_weighted)
        outputs.add_csv("changes.csv", changes.orderBy(*in_order, F.desc("count"), "key_point_id"))
        summary = with_earlier_sources(summary, found.earlier)
    if settings.compare_by:
        columns, least = listed(settings.compare_by), settings.min_subset
        outputs.add_csv("comparison.csv", compare(summary, arguments, matches, columns, least))
    if settings.track2:
        side = F.expr("case stance when 'pro' then 1 when 'con' then -1 else 0 end").alias("stance")
        points = summary.orderBy(*in_order, "rank").select(
            "key_point_id", "key_point", "topic", side
        )
        outputs.add_csv("key_points.csv", points)
    if all_scores or settings.track2:
        _add_predictions(scores, outputs)
    groups = coverage(arguments, matches).join(summary, GROUP, "left")
    groups = groups.join(found.themes, [*GROUP, "theme"], "left").orderBy(*in_order, "rank")
    rows = (row.asDict(recursive=True) for row in groups.toLocalIterator(True))
    counts, few = add_summary(rows, outputs, settings.quotes)
    if counts["non_answers"]:
        log.warning(
            f"{counts['non_answers']:,} of {counts['arguments']:,} arguments are non-answers, such "
            'as "n/a". They are counted apart, left out of the shares, and marked in unmatched/.'
        )
    named = {name: counts[name] for name in ("stances_inferred", "non_answers", "key_points")}
    named |= {"arguments_matched": counts["matched"], "respondents": found.original.rows}
    tags, wordings = question_tags(given.input), found.wordings
    small, fetched = _add_arguments(found, outputs), list[list[Any]]()

    def collect(rows: DataFrame) -> list[Any]:
        fetched.extend(collect_together(*small.values(), rows))
        return fetched.pop()

    coded = add_coded(found.original, arguments, matches, wordings, few, tags, outputs, collect)
    listings = dict(zip(small, fetched or collect_together(*small.values()), strict=True))
    return named | _add_listings(small, listings, outputs), coded


def add_summary(
    rows: Iterable[Row], outputs: Outputs, quotes: int
) -> tuple[Counter[str], list[Row] | None]:
    """`rows` have each key point with its group's coverage, in order. They only pass by.

    Gives the totals, and the key points if they are few enough for a column each.
    """
    totals, unmasked, few = Counter[str](), list[pa.Table](), list[Row]()
    with (
        outputs.csv("coverage.csv", COVERAGE) as add_group,
        outputs.csv("summary.csv", flat_columns(quotes)) as add_point,
        outputs.csv("codebook.csv", CODEBOOK) as add_code,
        outputs.csv("themes.csv", THEMES) as add_theme,
        outputs.json_array("summary.json") as add_record,
    ):
        for _, own in groupby(rows, lambda row: (row["topic"], row["stance"])):
            group = list(own)
            add_group([group[0][name] for name in COVERAGE])
            for theme in theme_rows(group):
                add_theme(theme)
            points = [{name: row[name] for name in SUMMARY} for row in group if row["rank"]]
            totals.update({n: group[0][n] for n in COVERAGE if COVERAGE[n] == "long"})
            totals.update(key_points=len(points))
            few += points if len(few) <= MOST_COLUMNS else []
            unmasked += [pa.Table.from_pylist(points)] if outputs.mask else []
            for point in points:
                add_record(point)
                add_code([point[name] for name in CODEBOOK])
                add_point(flat_row(point, quotes))
    if outputs.mask:
        table = pa.concat_tables(unmasked, promote_options="permissive")
        with outputs.folder.writing(UNMASKED_SUMMARY) as file:
            labels = {LABELS: json.dumps(outputs.mask.labels)}
            pq.write_table(table.replace_schema_metadata(labels), file)
    return totals, few if len(few) <= MOST_COLUMNS else None


def _add_arguments(found: Findings, outputs: Outputs) -> dict[str, DataFrame]:
    """What became of each row of the input. Gives the tables that are small enough for CSV."""
    arguments, matches = found.arguments, found.scored.matches
    first = F.coalesce(F.get("subsets", 0), F.lit(""))
    outputs.folder.add_table(
        "arguments", arguments.withColumn("subset", first).select(*schema.KEPT_ARGUMENTS)
    )
    outputs.folder.add_table("matches", matches.select(*schema.MATCHES))
    stance = F.col("given_stance").alias("stance")
    tables = {
        "unmatched": arguments.join(matches, "arg_id", "anti").select(*schema.UNMATCHED),
        "rejects": found.rejects.select(*schema.PLACE, "reason", "arg_id", "text", "topic", stance),
    }
    small = {n: own for n in tables if (own := outputs.add_table(n, tables[n])) is not None}
    return small | {"campaigns": found.campaigns}


def _add_listings(
    tables: dict[str, DataFrame], listings: dict[str, list[Any]], outputs: Outputs
) -> dict[str, int]:
    campaigns = listings.pop("campaigns")
    for name, rows in listings.items():
        rows.sort(key=lambda row: (row.file, row.line))
        outputs.add_rows(f"{name}.csv", tables[name].columns, rows)
    campaigns.sort(key=lambda row: (-row["count"], row.text_id))
    outputs.add_rows("campaigns.csv", schema.CAMPAIGNS, campaigns)
    if campaigns:
        log.warning(
            f"Campaigns of near-identical texts: {len(campaigns):,}, listed in campaigns.csv. The "
            f"largest has {campaigns[0]['count']:,} copies of {redact(campaigns[0].text)[:80]!r}. "
            "--rank-by distinct counts each campaign once."
        )
    return {"campaigns": len(campaigns)}


def _add_predictions(scores: DataFrame, outputs: Outputs) -> None:
    pairs = scores.select("arg_id", "key_point_id", "score")
    table, counts = outputs.folder.add_table("predictions", pairs)
    if counts["rows"] > MAX_JSON_PAIRS:
        log.warning(f"Over {MAX_JSON_PAIRS:,} pairs: predictions/ is written as Parquet only.")
        return
    predictions: dict[str, dict[str, float]] = {}
    for arg_id, key_point_id, score in sorted(table.collect()):
        predictions.setdefault(arg_id, {})[key_point_id] = score
    outputs.folder.add_file("predictions.json", json.dumps(predictions, ensure_ascii=False) + "\n")
