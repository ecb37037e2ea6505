"""Whole processes of this checkout beside those of an earlier release, and what students cost.

python benchmarks/release.py DATA [--commit 3ac2b00] [--size 200000]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from corpus import one_giant_topic
from process import KPA, measure

from kpa_spark.models.runtime.hub import BUNDLE_VARIABLE, add_to_bundle

_ROOT = Path(__file__).parents[1]
_BASES = ("sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base")
_CHECKED = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds argq/, austin/ and coded/")
    parser.add_argument("--commit", default="3ac2b00")
    parser.add_argument("--size", type=int, default=200_000)
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder to keep the runs in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, data = options.out or Path(scratch), options.data
        check_out(options.commit, out / "release")
        grown, austin = out / "grown.csv", data / "austin/dataset_austin.csv"
        one_giant_topic(data / "argq/arg_quality_rank.csv", options.size).to_csv(grown, index=False)
        forums = data / "coded/dev-forums/arguments.csv"
        for name, file, profile in (("grown", grown, "fast"), ("forums", forums, "balanced")):
            then = summarize(file, profile, out / f"{name}-then", out / "release")
            now = summarize(file, profile, out / name)
            print(f"{name}, {profile}: {then:.0f} s then, {now:.0f} s now: {then / now:.2f} times")
        measure([KPA, "summarize", austin, *_fast("always"), "--out", out / "austin"])
        for name in ("grown", "austin"):
            print(
                f"{name}: students agree with the encoder at an F1 of {agreement(out / name):.3f}"
            )


def check_out(commit: str, folder: Path) -> None:
    """That release's code, with the base models where it looks for them."""
    folder.mkdir(parents=True)
    archive = subprocess.run(["git", "archive", commit], cwd=_ROOT, capture_output=True, check=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    for base in _BASES:
        add_to_bundle(base, folder / "bases")


def summarize(file: Path, profile: str, out: Path, release: Path | None = None) -> float:
    """The seconds that it takes this checkout, or the `release`."""
    own = {"PYTHONPATH": str(release), BUNDLE_VARIABLE: f"{release}/bases"} if release else {}
    job: list[str | Path] = [sys.executable, (release or _ROOT) / "jobs/summarize.py"]
    # Spark starts its workers with `python -m`, which would look in the current folder first.
    environment = os.environ | own | {"PYTHONSAFEPATH": "1"}
    return measure([*job, file, "--profile", profile, "--out", out], environment)[0]


def agreement(run: Path) -> float:
    """Of a run's matches with the encoder's alone, on a sample of its largest topic."""
    rows = pd.read_parquet(run / "arguments", columns=["arg_id", "text", "topic", "stance"])
    rows = rows[rows["topic"] == rows["topic"].mode()[0]]
    rows = rows.sort_values("arg_id").sample(min(len(rows), _CHECKED), random_state=0)
    rows.to_parquet(sample := run.with_suffix(".parquet"), index=False)
    alone, points = run.with_suffix(".alone"), ["--key-points", f"{run}/summary.csv"]
    measure([KPA, "summarize", sample, *points, *_fast("never"), "--out", alone])
    found, true = (
        pd.read_parquet(folder / "matches", columns=["arg_id", "key_point_id"]).merge(
            rows["arg_id"]
        )
        for folder in (run, alone)
    )
    return 2 * len(found.merge(true)) / (len(found) + len(true))


def _fast(student: str) -> list[str]:
    return ["--profile", "fast", "--student", student]


if __name__ == "__main__":
    main()
