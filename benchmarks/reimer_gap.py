"""Where our run of Reimer et al.'s RoBERTa parts from their published dev predictions.

python benchmarks/reimer_gap.py data/argkp2021 PUBLISHED.json --out runs/reimer

It reads the model and the dev run that `make reimer` left in --out.
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from kpa_spark.evaluation.matching import Predictions, mean_average_precision
from kpa_spark.inputs.datasets import read_predictions
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.matching.matcher import stored_scoring
from kpa_spark.models.folder import open_model
from kpa_spark.spark.session import spark_session

# A regression aims at 1 for every match, so an output above this is a sure one.
_SURE = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of ArgKP-2021")
    parser.add_argument("published", type=Path, help="their predictions on dev")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    blend = stored_scoring(open_model(str(arguments.out / "paper-roberta"), "cross-encoder"))
    with spark_session() as spark:
        pairs = read_labelled_pairs(spark, str(arguments.data), "dev")
        theirs, scores = (
            _of_pairs(pairs, read_predictions(spark, str(path)))
            for path in (arguments.published, arguments.out / "paper-roberta-dev")
        )
    ours = (logit(scores) - blend.bias) / blend.weights["logit"]

    labels, sure = pairs["label"].dropna(), ours > _SURE
    for name, outputs in (("published", theirs), ("ours", ours)):
        own = outputs[labels.index]
        error, area = ((own - labels) ** 2).mean(), roc_auc_score(labels, own)
        print(f"{name}: squared error {error:.3f}, AUC {area:.3f}, {_ranked(pairs, outputs)}")
    print(f"correlation: {ours.corr(theirs):.2f}")
    alike = ours[sure].corr(theirs[sure], method="spearman")
    print(f"rank correlation of our {sure.sum()} sure pairs: {alike:.2f}")
    # Each argument keeps its own best key point, so that nothing but the order changes.
    best = ours == ours.groupby(pairs["arg_id"]).transform("max")
    reordered = ours.mask(sure, _SURE + theirs.rank())[best]
    print(f"ours, with those in the published order: {_ranked(pairs, reordered)}")


def _of_pairs(pairs: pd.DataFrame, predictions: Predictions) -> pd.Series:
    ids = zip(pairs["arg_id"], pairs["key_point_id"], strict=True)
    return pd.Series([predictions[argument][point] for argument, point in ids], pairs.index)


def _ranked(pairs: pd.DataFrame, scores: pd.Series) -> str:
    scored = pairs.assign(score=scores).dropna(subset="score").set_index("key_point_id")
    predictions = {str(key): dict(own) for key, own in scored.groupby("arg_id")["score"]}
    found = mean_average_precision(pairs, predictions)
    return f"final mAP {found['strict']:.3f} / {found['relaxed']:.3f}"


if __name__ == "__main__":
    main()
