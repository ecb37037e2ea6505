"""A survey's summary with no flags: coverage, peak memory, and what a campaign does to it.

python benchmarks/survey.py DATA/austin/sample_2016.csv --out runs/survey

It also writes 100 random matches to DIR/to-label.csv, from which to judge their precision.
"""

import argparse
import random
from pathlib import Path

import pandas as pd
from process import KPA, measure

from kpa_spark.runs.cells import csv_text

_TOP = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a CSV file with the columns id and text")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--copies", type=int, default=5000)
    arguments = parser.parse_args()
    out = arguments.out

    plain = summarize(arguments.input, out / "plain")
    matches = pd.read_parquet(out / "plain" / "matches").sort_values(["arg_id", "key_point_id"])
    drawn = matches.merge(plain, on="key_point_id").sample(100, random_state=0)
    labels = csv_text(["key_point", "sentence"], drawn[["key_point", "sentence"]].to_numpy())
    (out / "to-label.csv").write_text(labels, encoding="utf-8")

    comments, rng = pd.read_csv(arguments.input, dtype=str), random.Random(0)
    letter = rng.choice([text for text in comments["text"] if 15 <= len(text.split()) <= 25])
    copies = [(f"copy{number}", varied(letter, rng)) for number in range(arguments.copies)]
    flooded = pd.concat([comments, pd.DataFrame(copies, columns=["id", "text"])])
    flooded.to_csv(out / "flooded.csv", index=False)
    after = summarize(out / "flooded.csv", out / "flooded")
    campaigns = pd.read_csv(out / "flooded" / "campaigns.csv")
    stayed = plain["key_point"][:_TOP].isin(after["key_point"][: _TOP + 2]).sum()
    print(f"campaign sizes: {list(campaigns['count'])}")
    print(f"{stayed} of the top {_TOP} are still in the top {_TOP + 2}, word for word")


def summarize(path: Path, out: Path) -> pd.DataFrame:
    seconds, memory = measure([KPA, "summarize", path, "--out", out, "--overwrite"])
    coverage = pd.read_csv(out / "coverage.csv")
    print(
        f"{path.name}: {coverage['matched'].sum() / coverage['arguments'].sum():.1%} covered, "
        f"{seconds:.0f} s, peak resident memory {memory:.2f} GB"
    )
    return pd.read_csv(out / "summary.csv")


def varied(text: str, rng: random.Random) -> str:
    """With one word dropped, mistyped, shouted or added, and often a greeting or a closing."""
    words = text.split()
    at = rng.randrange(len(words))
    word = words[at]
    words[at] = rng.choice(["", word[1::-1] + word[2:], word.upper(), f"really {word}"])
    opening = rng.choice(["", "", "Dear Mayor, ", "Hello, ", "I agree. "])
    closing = rng.choice(
        ["", " Thank you.", " Please act!", f" Resident no. {rng.randrange(9999)}"]
    )
    return opening + " ".join(words) + closing


if __name__ == "__main__":
    main()
