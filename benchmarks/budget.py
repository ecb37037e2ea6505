"""How often the intervals of --budget hold the fully scored share, over many seeded draws.

python benchmarks/budget.py DATA/argkp2021

Dev is matched once with and once without RoBERTa. The draws are then made here, by the functions
that the Spark stage calls, since each draw would otherwise be a run of its own.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

import kpa_spark
from kpa_spark.config import POLICIES
from kpa_spark.matching import estimates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of ArgKP-2021")
    parser.add_argument("--draws", type=int, default=200)
    parser.add_argument("--runs", type=Path, help="the --out of matching.py, to score nothing")
    options = parser.parse_args()
    arguments, points = (
        pd.read_csv(options.data / f"{n}_dev.csv") for n in ("arguments", "key_points")
    )

    def scores(profile: str) -> pd.DataFrame:
        if options.runs:
            return pd.read_parquet(options.runs / profile / "predictions")
        return pd.read_parquet(
            f"{kpa_spark.match(arguments, points, profile=profile).path}/predictions"
        )

    pairs = scores("balanced").merge(scores("fast"), on=["arg_id", "key_point_id"])
    sizes = arguments.groupby(["topic", "stance"])["arg_id"].transform("size")
    pairs = pairs.merge(arguments[["arg_id"]].assign(arguments=sizes)).assign(
        matched=lambda rows: (rows["score_x"] >= POLICIES["normal"]).astype(int),
        chance=lambda rows: estimates.chance(logit(rows["score_y"]), POLICIES["normal"]),
        copies=1,
        cost=1,
    )
    doubtful = (pairs["score_x"] - pairs["score_y"]).abs() > 1e-4
    for part in (0.1, 0.25, 0.5):
        budget = int(part * doubtful.sum())
        draws = pd.concat(one_draw(pairs, doubtful, budget, seed) for seed in range(options.draws))
        held = draws["truth"].between(draws["low"] - 1e-9, draws["high"] + 1e-9)
        error = 100 * (draws["estimate"] - draws["truth"]) / draws["arguments"]
        width = 100 * (draws["high"] - draws["low"]) / draws["arguments"]
        print(
            f"budget {budget} of {doubtful.sum()}: {held.mean():.1%} of the intervals hold. In "
            f"points: width {width.mean():.1f}, error {error.abs().mean():.1f}, mean bias of a key "
            f"point {error.groupby(level=0).mean().abs().mean():.2f}"
        )


def one_draw(pairs: pd.DataFrame, doubtful: pd.Series, budget: int, seed: int) -> pd.DataFrame:
    cases = pairs[doubtful]
    size = estimates.size(cases)
    weight = estimates.weight(size, size.groupby(cases["key_point_id"]).transform("sum"))
    uniform = 1 - np.random.default_rng(seed).random(len(cases))
    levels = np.floor(estimates.LEVELS * np.log(weight / uniform))
    least = estimates.least_level(levels.to_numpy(), cases["cost"].to_numpy(), budget)
    inclusion = np.minimum(1, weight / np.exp(least / estimates.LEVELS))
    terms = estimates.terms(cases.assign(drawn=(levels >= least).astype(int), inclusion=inclusion))
    sums = pd.DataFrame(terms).groupby(cases["key_point_id"]).sum()
    sure = pairs["matched"].mask(doubtful, 0).groupby(pairs["key_point_id"]).sum()
    whole = pairs.groupby("key_point_id").agg(
        truth=("matched", "sum"), arguments=("arguments", "max")
    )
    return estimates.counts(sums.assign(sure=sure), sums.sum()).join(whole)


if __name__ == "__main__":
    main()
