"""Audited counts and learning from codes, with a coded set's labels standing in for the person.

python benchmarks/audit.py DATA/coded/dev-patients DATA/coded/dev-surveys
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kpa_spark
from kpa_spark.evaluation.coded import coding_scores
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.schema import GROUP
from kpa_spark.spark.session import spark_session
from kpa_spark.summary.audit import SURE, Stratum, corrected
from kpa_spark.summary.intervals import wilson

_SIZE, _SAMPLES = 100, 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", help="folders of coded sets")
    parser.add_argument("--profile", default="balanced")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder to keep the runs in")
    options = parser.parse_args()
    with spark_session() as spark, tempfile.TemporaryDirectory() as scratch:
        for folder in options.sets:
            pairs = read_labelled_pairs(spark, folder, "dev")
            measure(pairs, options.profile, (options.out or Path(scratch)) / Path(folder).name)


def measure(pairs: pd.DataFrame, profile: str, out: Path) -> None:
    arguments = pairs[["arg_id", "text", *GROUP]].drop_duplicates()
    points = pairs[["key_point_id", "key_point", *GROUP]].drop_duplicates()
    plain = kpa_spark.match(
        arguments, points, out=out / "plain", profile=profile, infer_stance="never"
    )
    before = pd.read_parquet(out / "plain/matches")
    holds, width, alone, finite = np.mean(list(intervals(pairs, before)), axis=0)
    print(
        f"{out.name}: {holds:.1%} of intervals hold the count. They are {1 - width / alone:.0%} "
        f"narrower than Wilson's, and {1 - width / finite:.0%} than Wilson's for a finite group."
    )
    coded = arguments.sample(frac=1, random_state=0).groupby(GROUP).head(_SIZE)["arg_id"]
    ids = pairs[pairs["label"] == 1].groupby("arg_id")["key_point_id"].agg(" ".join)
    ids.reindex(coded).fillna("none").rename("key_point_ids").to_csv(codes := out / "codes.csv")
    kpa_spark.match(
        arguments,
        points,
        out=out / "taught",
        previous=plain,
        profile=profile,
        infer_stance="never",
        codes=codes,
    )
    others, after = pairs[~pairs["arg_id"].isin(coded)], pd.read_parquet(out / "taught/matches")
    then, now = (coding_scores(others, found)["coding_f1"] for found in (before, after))
    print(f"{out.name}: with the codes, coding F1 on the others goes from {then:.3f} to {now:.3f}.")


def intervals(pairs: pd.DataFrame, matches: pd.DataFrame) -> Iterator[tuple[float, ...]]:
    """For each sample and key point: whether ours holds, its width, and the sample's own widths."""
    rng, table = (
        np.random.default_rng(0),
        pairs.merge(matches[["arg_id", "key_point_id", "score"]], how="left"),
    )
    for _, group in table.groupby(GROUP):
        wide = group.pivot(index="arg_id", columns="key_point_id", values=["label", "score"])
        true, scores, total = wide["label"].to_numpy() == 1, wide["score"].to_numpy(), len(wide)
        strata = (scores > 0).astype(int) + (scores >= SURE)
        for coded in (rng.permutation(total) < _SIZE for _ in range(_SAMPLES * (total > _SIZE))):
            for makes, own in zip(true.T, strata.T, strict=True):
                parts = [((own == at).sum(), coded & (own == at)) for at in range(3)]
                _, low, high = corrected(
                    [Stratum(n, n, np.ones(c.sum()), makes[c]) for n, c in parts]
                )
                # Drawing without replacement says as much as a larger sample would with it.
                sizes = _SIZE, _SIZE * (total - 1) / (total - _SIZE)
                widths = (total * np.ptp(wilson(makes[coded].mean() * n, n)) for n in sizes)
                yield low <= makes.sum() <= high, high - low, *widths


if __name__ == "__main__":
    main()
