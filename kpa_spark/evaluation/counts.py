"""How far the counts that come of a matcher's scores can be trusted."""

import numpy as np
import pandas as pd

from kpa_spark.evaluation.matching import Predictions


def with_scores(pairs: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
    """Add `score`, which is NaN for a pair that was pruned."""
    ids = zip(pairs["arg_id"], pairs["key_point_id"], strict=True)
    return pairs.assign(score=[predictions.get(arg, {}).get(point, np.nan) for arg, point in ids])


def count_figures(scored: pd.DataFrame, threshold: float) -> dict[str, float]:
    """Strict precision counts an undecided pair as wrong, and relaxed precision as right."""
    table = scored.assign(accepted=scored["score"] >= threshold, match=scored["label"] == 1)
    accepted, matches = table[table["accepted"]], table[table["match"]]
    shares = table.dropna(subset="label").groupby("key_point_id")[["accepted", "match"]].mean()
    survived = matches["score"].notna()
    return {
        "share_error": 100 * (shares["accepted"] - shares["match"]).abs().mean(),
        "precision_strict": accepted["match"].mean(),
        "precision_relaxed": (accepted["label"] != 0).mean(),
        "recall": matches["accepted"].mean(),
        "pruning_recall": survived.mean(),
        "pruning_recall_arguments": survived.groupby(matches["arg_id"]).any().mean(),
    }


def worst_errors(scored: pd.DataFrame, threshold: float, count: int) -> pd.DataFrame:
    """The surest wrong matches and the most clearly missed ones, `count` of each."""
    score = scored["score"].fillna(0)
    ranked = scored.loc[score.sort_values(ascending=False, kind="stable").index]
    wrong = ranked[(ranked["label"] == 0) & (ranked["score"] >= threshold)].head(count)
    missed = ranked[(ranked["label"] == 1) & ~(ranked["score"] >= threshold)][::-1].head(count)
    errors = pd.concat([wrong.assign(error="wrong"), missed.assign(error="missed")])
    return errors[["error", "score", "arg_id", "text", "key_point_id", "key_point"]]
