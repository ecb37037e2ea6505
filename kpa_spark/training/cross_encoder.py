"""Fit an adapter that tells matching pairs of texts from others."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from kpa_spark.models.batching import pad
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.device import Device
from kpa_spark.training.loop import add_adapter, optimise, shuffled_batches
from kpa_spark.training.recipe import Recipe

log = logging.getLogger(__name__)

_ADAPTER_RANK = 16


def fit_adapter(
    model: Any,
    tokenizer: Any,
    examples: Sequence[tuple[str, str, float]],
    recipe: Recipe,
    device: Device,
) -> CrossEncoder:
    """Train on (first text, second text, target) with binary cross-entropy.

    Each epoch starts the optimiser and its schedule afresh.
    """
    add_adapter(model, _ADAPTER_RANK)
    scorer = CrossEncoder(model, tokenizer, replace(device, dtype=torch.float32))
    first, second, labels = zip(*examples, strict=True)
    tokens = scorer.tokenize(first, second)
    targets = torch.tensor(labels, dtype=torch.float32, device=device.name)

    def loss_of(rows: list[int]) -> torch.Tensor:
        logits = scorer.forward(pad(tokens, rows, tokenizer.pad_token_id, device.name))
        return binary_cross_entropy_with_logits(logits.float(), targets[rows])

    rng = random.Random(recipe.seed)
    lengths = [len(ids) for ids in tokens["input_ids"]]
    for epoch in range(recipe.epochs):
        log.info(f"epoch {epoch + 1} of {recipe.epochs}")
        steps = shuffled_batches(lengths, recipe.batch_size, rng)
        optimise(model, steps, loss_of, recipe.learning_rate, device)
    return scorer
