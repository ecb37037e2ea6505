"""Compares the models' scores on a GPU with those on the CPU, and reports pairs a second.

python scripts/gpu_check.py

It needs a clone, torch and transformers, and no Spark. Without a network, set KPA_MODELS.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from kpa_spark.errors import InputError
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.device import Device, choose_device
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import open_model
from kpa_spark.models.int8 import PROBE

_LARGEST_LOGIT_GAP, _LEAST_COSINE = 0.3, 0.999


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", default="0", help="its index, or none to try this script on a CPU")
    parser.add_argument("--pairs", type=int, default=20_000, help="how many are timed")
    arguments = parser.parse_args()
    # As on a GPU. Left to itself a CPU would take int8, which the limits are not made for.
    device = choose_device(None if arguments.gpu == "none" else arguments.gpu, "half")
    first, second = map(list, zip(*PROBE, strict=True))

    roberta, encoder = open_model("roberta"), open_model("encoder")
    scorer = CrossEncoder.load(roberta, device)
    exact = CrossEncoder.load(roberta, Device()).score(first, second)
    gap = np.abs(scorer.score(first, second) - exact).max()
    ours, theirs = (Encoder.load(encoder, where).embed(first) for where in (device, Device()))
    cosine = (ours * theirs).sum(axis=1).min()

    rows = np.arange(arguments.pairs) % len(first)
    started = time.perf_counter()
    scorer.score([first[row] for row in rows], [second[row] for row in rows])
    rate = len(rows) / (time.perf_counter() - started)
    agrees = gap <= _LARGEST_LOGIT_GAP and cosine >= _LEAST_COSINE
    print(f"{device.name}, {device.dtype}: {rate:,.0f} pairs a second")
    print(f"against the CPU in fp32: largest logit gap {gap:.4f}, least cosine {cosine:.5f}")
    print("They agree." if agrees else "They DISAGREE.")
    return 0 if agrees else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(f"error: {error}")
