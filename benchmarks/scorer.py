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
from matching import quality
from plain import save_roberta

from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.models.folder import open_model
from kpa_spark.models.network import read_config
from kpa_spark.models.runtime.device import cpu_has_bf16, keep_freed_memory
from kpa_spark.models.runtime.int8 import Int8Product
from kpa_spark.spark.session import spark_session
from kpa_spark.spark.worker import Worker
from kpa_spark.training.pairs import prompts

_OURS, _EXACT = "kpa-spark, auto", "sentence-transformers, fp32"

Scorer = Callable[[list[str], list[str]], np.ndarray]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder of ArgKP-2021")
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quality", action="store_true", help="also give the mAP of all pairs")
    arguments = parser.parse_args()
    with spark_session() as spark:
        table = read_labelled_pairs(spark, arguments.data, "dev")
    timed = table.sample(arguments.pairs, random_state=0)
    first, second = (list(timed[name].str.lower()) for name in ("text", "key_point"))

    folder = open_model("roberta", "cross-encoder")
    scorers: dict[str, Scorer] = {}
    for precision in ("auto", "full", *(["half"] if cpu_has_bf16() else [])):
        ours = Worker("cpu", precision).cross_encoder(folder)
        scorers[f"kpa-spark, {precision}"] = ours.score
        print(f"{precision} is {ours.device.precision}")
    types = {"fp32": torch.float32} | ({"bf16": torch.bfloat16} if cpu_has_bf16() else {})
    with tempfile.TemporaryDirectory() as merged:
        save_roberta(Path(merged))
        for name, dtype in types.items():
            scorers[f"sentence-transformers, {name}"] = theirs(merged, dtype)
        report(scorers, first, second, arguments.rounds)
        for name in (_OURS, _EXACT) if arguments.quality else ():
            prompted = [prompt.lower() for prompt in prompts(table, with_topic=True)]
            logits = scorers[name](list(table["text"].str.lower()), prompted)
            found = quality(table, table.assign(score=1 / (1 + np.exp(-logits))))
            print(f"{name}: mAP {found['strict']:.4f} strict, {found['relaxed']:.4f} relaxed")
    tokens = np.mean([len(ids) for ids in ours.tokenizer.pairs(first, second)[0]["input_ids"]])
    config = read_config(folder.base)
    operations_per_token = 2 * config["num_hidden_layers"] * 12 * config["hidden_size"] ** 2
    for name, dtype in (types | {"int8": torch.int8}).items():
        limit = matrix_rate(dtype) / (tokens * operations_per_token)
        print(
            f"The whole model's matrix products alone allow {limit:.1f} pairs a second in {name}."
        )


def theirs(folder: str, dtype: torch.dtype) -> Scorer:
    model = sentence_transformers.CrossEncoder(folder, device="cpu", model_kwargs={"dtype": dtype})
    predict = partial(model.predict, activation_fn=torch.nn.Identity())
    return lambda first, second: predict(list(zip(first, second, strict=True)))


def matrix_rate(dtype: torch.dtype) -> float:
    """Operations a second, in a product of the model's largest shape."""
    left, right = torch.randn(2048, 768), torch.randn(768, 3072)
    product: Callable[[], torch.Tensor]
    if dtype == torch.int8:
        rounded = Int8Product(right.T, right[0])
        rounded(left)
        product = partial(rounded.sums, left.abs().to(torch.uint8))
    else:
        product = partial(torch.mm, left.to(dtype), right.to(dtype), out=(left @ right).to(dtype))
    keep_freed_memory()
    return 2 * 2048 * 768 * 3072 / min(timeit.repeat(product, number=1, repeat=20))


def report(scorers: dict[str, Scorer], first: list[str], second: list[str], rounds: int) -> None:
    """The scorers take turns, and each one's best round counts."""
    rates, logits = dict.fromkeys(scorers, 0.0), {}
    for _ in range(rounds):
        for name, score in scorers.items():
            started = time.perf_counter()
            logits[name] = score(first, second)
            rates[name] = max(rates[name], len(first) / (time.perf_counter() - started))
    print(f"{'':34}{'pairs/s':>8}{'auto / this':>13}{'largest logit gap':>19}")
    for name, rate in rates.items():
        gap = np.abs(logits[name] - logits[_EXACT]).max()
        print(f"{name:34}{rate:8.1f}{rates[_OURS] / rate:13.2f}{gap:19.4f}")


if __name__ == "__main__":
    main()
