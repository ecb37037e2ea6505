"""Measure the whole job on coded sets: one run with the coders' key points, and one without."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.api import execute
from kpa_spark.config import Settings
from kpa_spark.errors import InputError
from kpa_spark.evaluation.coded import coding_scores, summary_scores
from kpa_spark.evaluation.counts import count_figures, with_scores
from kpa_spark.evaluation.grouping import grouping_scores
from kpa_spark.evaluation.matching import mean_average_precision
from kpa_spark.inputs.given import Inputs
from kpa_spark.inputs.labels import PAIR
from kpa_spark.runs.store import read_back
from kpa_spark.schema import GROUP
from kpa_spark.spark.tables import to_pandas


def measure_sets(
    spark: SparkSession,
    sets: Mapping[str, pd.DataFrame],
    settings: Settings,
    out: Path | None = None,
) -> pd.DataFrame:
    """A row of figures for each set of labelled pairs. `out` keeps the two runs.

    The sets share those runs, since groups do not affect one another and each run costs Spark time.
    So `pairs_per_sentence`, which the cross-encoder read, is one figure for them all.
    """
    pairs = pd.concat(
        own.assign(set=name, label=own["label"].round()) for name, own in sets.items()
    )
    if len(sets) > 1:
        pairs = pairs.assign(**{ids: pairs["set"] + ":" + pairs[ids] for ids in PAIR})
    if (pairs.groupby(GROUP)["set"].nunique() > 1).any():
        raise InputError("Two of the sets have the same topic and stance. Measure them apart.")
    # Coders saw a text without a stance as having none, so none is inferred.
    sides = pairs["stance"].replace("", "neutral")
    arguments = pairs.assign(stance=sides)[["arg_id", "text", *GROUP]].drop_duplicates()
    points = pairs[["key_point_id", "key_point", *GROUP]].drop_duplicates()
    given, generated = (
        execute(command, spark, inputs, settings, out and out / command, overwrite=True)
        for command, inputs in (
            ("match", Inputs(arguments, points)),
            ("summarize", Inputs(arguments)),
        )
    )
    predictions: dict[str, dict[str, float]] = {}
    for arg_id, key_point_id, score in read_back(spark, f"{given.path}/predictions").collect():
        predictions.setdefault(arg_id, {})[key_point_id] = score
    coded, found = to_pandas(given.matches), to_pandas(generated.matches)
    counts, least = given.manifest["counts"], settings.matching.least_score

    def figures(own: pd.DataFrame) -> dict[str, float]:
        summary, ranking = summary_scores(own, found), mean_average_precision(own, predictions)
        return {
            **coding_scores(own, coded),
            **{name: summary[name] for name in ("summary_f1", "points_per_true_point")},
            "map_strict": ranking["strict"],
            "map_relaxed": ranking["relaxed"],
            "share_error": count_figures(with_scores(own, predictions), least)["share_error"],
            "grouping_f1": grouping_scores(own, found)["f1"].mean(),
            "pairs_per_sentence": counts["pairs_scored"] / max(1, counts["sentences_encoded"]),
        }

    return pd.DataFrame({name: figures(own) for name, own in pairs.groupby("set", sort=False)}).T
