"""Tune the sentence encoder so that an argument lies close to its key points."""

import random
from dataclasses import asdict, replace
from pathlib import Path

import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModel

from kpa_spark.models.batching import length_batches, pad
from kpa_spark.models.device import Device
from kpa_spark.models.encoder import Encoder, without_topic
from kpa_spark.models.folder import write_spec
from kpa_spark.models.network import load_base
from kpa_spark.training.loop import NO_DROPOUT, optimise, save_changes
from kpa_spark.training.pairs import UNDECIDED, fit_blend, hold_out, with_cheap_signals
from kpa_spark.training.recipe import Recipe

# The logit of a match is _SCALE * (cosine - _MIDPOINT).
_SCALE, _MIDPOINT = 10.0, 0.5

# A topic, and a table of targets with arguments as rows and key points as columns.
Step = tuple[str, pd.DataFrame]


def train_encoder(pairs: pd.DataFrame, out: Path, recipe: Recipe, device: Device) -> None:
    training, held_out = hold_out(pairs)
    torch.manual_seed(recipe.seed)
    model, tokenizer = load_base(recipe.base, AutoModel, **NO_DROPOUT)
    encoder = Encoder(model, tokenizer, replace(device, dtype=torch.float32))
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(not name.startswith(("embeddings", "pooler")))

    optimise(
        model,
        _steps(training, recipe),
        lambda step: _loss(encoder, *step),
        recipe.learning_rate,
        device,
    )
    save_changes(model, out)
    signals = with_cheap_signals(held_out, encoder)
    write_spec(
        out,
        {
            "kind": "encoder",
            **asdict(recipe),
            "pruning": asdict(fit_blend(signals, ["cosine", "overlap"])),
            "blend": asdict(fit_blend(signals, ["cosine", "rival", "overlap"])),
            "calibrated_on": sorted(set(held_out["topic"])),
            "sided_only": bool((pairs["stance"] != "").all()),
        },
    )


def _steps(pairs: pd.DataFrame, recipe: Recipe) -> list[Step]:
    rng = random.Random(recipe.seed)
    targets = pairs.assign(label=pairs["label"].fillna(UNDECIDED))
    tables = [
        (str(topic), rows.pivot_table(index="text", columns="key_point", values="label"))
        for (topic, _), rows in targets.groupby(["topic", "stance"])
    ]
    steps = []
    for _ in range(recipe.epochs):
        epoch = []
        for topic, table in tables:
            rows = rng.sample(range(len(table)), len(table))
            for start in range(0, len(rows), recipe.batch_size):
                epoch.append((topic, table.iloc[rows[start : start + recipe.batch_size]]))
        steps += rng.sample(epoch, len(epoch))
    return steps


def _loss(encoder: Encoder, topic: str, targets: pd.DataFrame) -> torch.Tensor:
    tokens = encoder.tokenize([topic, *targets.index, *targets.columns])
    batches = list(length_batches([len(ids) for ids in tokens["input_ids"]], 512))
    pad_id, device = encoder.tokenizer.pad_token_id, encoder.device.name
    vectors = torch.cat([encoder.forward(pad(tokens, rows, pad_id, device)) for rows in batches])
    vectors = vectors[torch.tensor([row for rows in batches for row in rows]).argsort()]
    within = without_topic(vectors[1:], vectors[0]) if topic else vectors[1:]
    cosines = (within[: len(targets)] @ within[len(targets) :].T).float()
    wanted = torch.tensor(targets.to_numpy(), dtype=torch.float32, device=device)
    return binary_cross_entropy_with_logits(_SCALE * (cosines - _MIDPOINT), wanted)
