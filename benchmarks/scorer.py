"""Pairs a second of our scorer and of sentence-transformers, on the same weights and pairs.

python benchmarks/scorer.py DATA/argkp2021
"""

import argparse
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import sentence_transformers
import torch
from plain import save_roberta

from kpa_spark.io.labels import read_labelled_pairs
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.device import choose_device, cpu_has_bf16
from kpa_spark.models.folder import open_model
from kpa_spark.session import spark_session

_OPERATIONS_PER_TOKEN = 2 * 12 * 12 * 768**2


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
    scorers: dict[str, Callable[[], np.ndarray]] = {}
    for precision in ("auto", "half" if cpu_has_bf16() else "full", "int8"):
        ours = CrossEncoder.load(folder, choose_device(precision=precision))
        scorers[f"kpa-spark, {precision}"] = partial(ours.score, first, second)
    types = {"fp32": torch.float32} | ({"bf16": torch.bfloat16} if cpu_has_bf16() else {})
    with tempfile.TemporaryDirectory() as merged:
        save_roberta(Path(merged))
        for name, dtype in types.items():
            theirs = sentence_transformers.CrossEncoder(
                merged, device="cpu", model_kwargs={"dtype": dtype}
            )
            scorers[f"sentence-transformers, {name}"] = partial(
                theirs.predict, pairs, activation_fn=torch.nn.Identity()
            )
        report(scorers, len(pairs), arguments.rounds)
    tokens = np.mean([len(ids) for ids in ours.tokenizer.pairs(first, second)[0]["input_ids"]])
    for name, dtype in types.items():
        limit = matrix_rate(dtype) / (tokens * _OPERATIONS_PER_TOKEN)
        print(
            f"The whole model's matrix products alone allow {limit:.1f} pairs a second in {name}."
        )


def matrix_rate(dtype: torch.dtype) -> float:
    """Operations a second, in a product of the model's largest shape."""
    left, right = torch.randn(2048, 768, dtype=dtype), torch.randn(768, 3072, dtype=dtype)
    out = left @ right
    seconds = min(timeit.repeat(lambda: torch.mm(left, right, out=out), number=3, repeat=5)) / 3
    return 2 * 2048 * 768 * 3072 / seconds


def report(scorers: dict[str, Callable[[], np.ndarray]], pairs: int, rounds: int) -> None:
    """The scorers take turns, and each one's best round counts."""
    rates, logits = dict.fromkeys(scorers, 0.0), {}
    for _ in range(rounds):
        for name, score in scorers.items():
            started = time.perf_counter()
            logits[name] = score()
            rates[name] = max(rates[name], pairs / (time.perf_counter() - started))
    print(f"{'':34}{'pairs/s':>8}{'auto / this':>13}{'largest logit gap':>19}")
    for name, rate in rates.items():
        gap = np.abs(logits[name] - logits["sentence-transformers, fp32"]).max()
        print(f"{name:34}{rate:8.1f}{rates['kpa-spark, auto'] / rate:13.2f}{gap:19.4f}")


if __name__ == "__main__":
    main()
