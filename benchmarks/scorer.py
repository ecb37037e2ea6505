"""Pairs a second of our scorer and of sentence-transformers, on the same weights and pairs.

python benchmarks/scorer.py DATA/argkp2021
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import sentence_transformers
import torch

from kpa_spark.io.labels import read_labelled_pairs
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.device import Device, choose_device, cpu_has_bf16
from kpa_spark.models.folder import open_model
from kpa_spark.session import spark_session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of ArgKP-2021")
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with spark_session() as spark:
        table = read_labelled_pairs(spark, arguments.data, "dev")
    table = table.sample(arguments.pairs, random_state=0)
    first, second = (list(table[name].str.lower()) for name in ("text", "key_point"))
    pairs = list(zip(first, second, strict=True))

    folder = open_model("roberta", "cross-encoder")
    scorers: dict[str, Callable[[], np.ndarray]] = {
        "kpa-spark": partial(CrossEncoder.load(folder, choose_device()).score, first, second)
    }
    precisions = {"defaults": torch.float32} | ({"bf16": torch.bfloat16} if cpu_has_bf16() else {})
    with tempfile.TemporaryDirectory() as merged:
        plain = CrossEncoder.load(folder, Device())
        plain.model.save_pretrained(merged)
        plain.tokenizer.save_pretrained(merged)
        for name, dtype in precisions.items():
            theirs = sentence_transformers.CrossEncoder(
                merged, device="cpu", model_kwargs={"dtype": dtype}
            )
            scorers[f"sentence-transformers, {name}"] = partial(
                theirs.predict, pairs, activation_fn=torch.nn.Identity()
            )
        report(scorers, len(pairs), arguments.rounds)
    if not cpu_has_bf16():
        print("This CPU has no bf16, so both ran in fp32 and there is no bf16 row.")


def report(scorers: dict[str, Callable[[], np.ndarray]], pairs: int, rounds: int) -> None:
    """The scorers take turns, and each one's best round counts."""
    rates, logits = dict.fromkeys(scorers, 0.0), {}
    for _ in range(rounds):
        for name, score in scorers.items():
            started = time.perf_counter()
            logits[name] = score()
            rates[name] = max(rates[name], pairs / (time.perf_counter() - started))
    print(f"{'':34}{'pairs/s':>8}{'ours / this':>13}{'largest logit gap':>19}")
    for name, rate in rates.items():
        gap = np.abs(logits[name] - logits["kpa-spark"]).max()
        print(f"{name:34}{rate:8.1f}{rates['kpa-spark'] / rate:13.2f}{gap:19.4f}")


if __name__ == "__main__":
    main()
