"""Fit a model that reads two texts together and gives one number."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss
from transformers import AutoConfig

from kpa_spark.errors import InputError
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.folder import open_model
from kpa_spark.models.network import CLASSIFIER, ONE_LOGIT, load_base, load_tokenizer
from kpa_spark.models.runtime.batching import pad
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.training.loop import Training
from kpa_spark.training.weights import (
    add_adapter,
    entailment_head,
    is_entailment_model,
    load_changes,
)

Example = tuple[str, str, float]


def fit(
    examples: Sequence[Example], training: Training, head: Mapping[str, float] | None = None
) -> CrossEncoder:
    """Train on (first text, second text, target), in random batches.

    Where the base is an entailment model, the output starts as the `head` mix of its logits.
    """
    recipe = training.recipe
    if not examples:
        raise InputError("No example is left to train on. Add labelled rows to the data.")
    scorer = untrained(training, head)
    rng, steps = random.Random(recipe.seed), []
    for _ in range(recipe.epochs):
        mixed = rng.sample(examples, len(examples))
        if recipe.like_lengths:
            mixed.sort(key=lambda example: len(example[0]) + len(example[1]))
        size = recipe.batch_size
        batches = [mixed[at : at + size] for at in range(0, len(mixed), size)]
        steps += rng.sample(batches, len(batches)) if recipe.like_lengths else batches
    measure = mse_loss if recipe.loss == "regression" else binary_cross_entropy_with_logits

    def loss_of(batch: Sequence[Example]) -> torch.Tensor:
        first, second, targets = zip(*batch, strict=True)
        logits = pair_logits(scorer, first, second)
        return measure(logits, logits.new_tensor(targets))

    training.optimise(scorer.model, steps, loss_of)
    return scorer


def pair_logits(scorer: CrossEncoder, first: Sequence[str], second: Sequence[str]) -> torch.Tensor:
    """As `scorer.score`, in one batch and with gradients."""
    tokens, owners = scorer.tokenizer.pairs(first, second)
    padded = pad(tokens, range(len(owners)), scorer.tokenizer.pad_id, scorer.device.name)
    windows = scorer.forward(padded).float()
    places = torch.tensor(owners, device=windows.device)
    return windows.new_zeros(len(first)).scatter_reduce(
        0, places, windows, "amax", include_self=False
    )


def untrained(training: Training, head: Mapping[str, float] | None) -> CrossEncoder:
    recipe = training.recipe
    torch.manual_seed(recipe.seed)
    keeps_head = head and is_entailment_model(
        AutoConfig.from_pretrained(fetch_base(recipe.base), trust_remote_code=False)
    )
    config = training.dropout | ({} if keeps_head else ONE_LOGIT)
    model = load_base(recipe.base, CLASSIFIER, **config)
    tokenizer = load_tokenizer(recipe.base, recipe.cased)
    if head and keeps_head:
        entailment_head(model, **head)
    if recipe.tune == "adapter":
        add_adapter(model, recipe.top_layers, recipe.rank)
    if recipe.start:
        load_changes(model, open_model(recipe.start, recipe.kind))
    scorer = CrossEncoder(model, tokenizer, replace(training.device, dtype=torch.float32))
    if training.device.dtype != torch.float32:
        # Cast once, frozen weights need no cast at each step.
        for parameter in model.parameters():
            if not parameter.requires_grad:
                parameter.data = parameter.data.bfloat16()
    return scorer
