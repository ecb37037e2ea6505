"""Pick quotes that are sure matches and that differ from one another."""

from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from kpa_spark.prepare.text.tokens import STOP_WORDS, words
from kpa_spark.schema import POINT

_POOL_PER_QUOTE = 6
_REPETITION_COST = 0.5


def with_quotes(summary: pd.DataFrame, matches: DataFrame, wanted: int) -> pd.DataFrame:
    """Add `quotes`: for each key point, a list of `arg_id, sentence, score`."""
    best_first = (F.desc("score"), "arg_id")
    # One quote per text and per wording, or a campaign would fill the pool.
    for repeats in (F.col("text_id"), F.lower("sentence")):
        place = F.row_number().over(Window.partitionBy(*POINT, repeats).orderBy(*best_first))
        matches = matches.withColumn("place", place).where(F.col("place") == 1)
    place = F.row_number().over(Window.partitionBy(*POINT).orderBy(*best_first))
    pooled = matches.withColumn("place", place).where(F.col("place") <= wanted * _POOL_PER_QUOTE)
    quotes = F.collect_list(F.struct("place", "arg_id", "sentence", "score"))
    pools = {tuple(row[:3]): sorted(row[3]) for row in pooled.groupBy(*POINT).agg(quotes).collect()}
    points = summary[[*POINT, "key_point"]].itertuples(index=False, name=None)
    chosen = [_varied(pools.get(point[:3], []), point[3], wanted) for point in points]
    return summary.assign(quotes=pd.Series(chosen, index=summary.index, dtype=object))


def _varied(pool: list[Any], key_point: str, wanted: int) -> list[dict[str, Any]]:
    """Maximal marginal relevance, in which the key point's own wording counts as said."""
    left = {quote: set(words(quote.sentence)) - STOP_WORDS for quote in pool}
    said = [set(words(key_point)) - STOP_WORDS]

    def merit(quote: Any) -> float:
        repeated = max(len(left[quote] & old) / max(1, len(left[quote] | old)) for old in said)
        return quote.score - _REPETITION_COST * repeated

    chosen: list[dict[str, Any]] = []
    while left and len(chosen) < wanted:
        best = max(left, key=merit)
        said.append(left.pop(best))
        chosen.append({"arg_id": best.arg_id, "sentence": best.sentence, "score": best.score})
    return chosen
