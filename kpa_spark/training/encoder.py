"""Tune the sentence encoder so that an argument lies close to its key points."""

import random
from dataclasses import asdict, replace

import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from kpa_spark.models.batching import length_batches, pad
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import open_model
from kpa_spark.models.network import load_base
from kpa_spark.models.vectors import without_topic
from kpa_spark.training.loop import Training
from kpa_spark.training.pairs import UNDECIDED, fit_blend, hold_out, with_cheap_signals
from kpa_spark.training.recipe import Recipe
from kpa_spark.training.weights import load_changes

# The logit of a match is _SCALE * (cosine - _MIDPOINT).
_SCALE, _MIDPOINT = 10.0, 0.5


def train_encoder(pairs: pd.DataFrame, lessons: pd.DataFrame, training: Training) -> None:
    recipe = training.recipe
    taught, held_out = hold_out(pairs)
    model = load_base(recipe.base, "AutoModel", **training.dropout)
    encoder = Encoder(model, recipe.base, replace(training.device, dtype=torch.float32))
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(not name.startswith(("embeddings", "pooler")))
    if recipe.start:
        load_changes(model, open_model(recipe.start, "encoder"))

    everything = pd.concat([taught, _completed(lessons)]) if len(lessons) else taught
    training.optimise(model, _steps(everything, recipe), lambda step: _loss(encoder, step))
    signals = with_cheap_signals(held_out, encoder)
    training.finish(
        model,
        pruning=asdict(fit_blend(signals, ["cosine", "overlap"])),
        blend=asdict(fit_blend(signals, ["cosine", "rival", "overlap"])),
        calibrated_on=sorted(set(held_out["topic"])),
        sided_only=bool((pairs["stance"] != "").all()),
    )


def _completed(lessons: pd.DataFrame) -> pd.DataFrame:
    """A pair that was too far apart to be put to the teacher is taken as no match."""
    group = ["topic", "stance"]
    sided = lessons[lessons["stance"] != ""]
    texts, points = (sided[[*group, name]].drop_duplicates() for name in ("text", "key_point"))
    return texts.merge(points, on=group).merge(sided, how="left").fillna({"label": 0})


def _steps(pairs: pd.DataFrame, recipe: Recipe) -> list[pd.DataFrame]:
    """Each holds all pairs of `batch_size` arguments. Small groups share a step."""
    rng = random.Random(recipe.seed)
    table = pairs.reset_index(drop=True).fillna({"label": UNDECIDED})
    groups: dict[tuple[str, str], list[pd.Index]] = {}
    for (topic, stance, _), rows in table.groupby(["topic", "stance", "text"]).groups.items():
        groups.setdefault((topic, stance), []).append(rows)
    steps = []
    for _ in range(recipe.epochs):
        order = rng.sample(list(groups.values()), len(groups))
        arguments = [rows for group in order for rows in rng.sample(group, len(group))]
        epoch = [
            table.loc[[row for rows in arguments[at : at + recipe.batch_size] for row in rows]]
            for at in range(0, len(arguments), recipe.batch_size)
        ]
        steps += rng.sample(epoch, len(epoch))
    return steps


def _loss(encoder: Encoder, pairs: pd.DataFrame) -> torch.Tensor:
    places, texts = pd.factorize(pairs[["topic", "text", "key_point"]].to_numpy().T.ravel())
    tokens, owners = encoder.tokenizer.texts(list(texts))
    batches = list(length_batches([len(ids) for ids in tokens["input_ids"]], 512))
    pad_id, device = encoder.tokenizer.pad_id, encoder.device.name
    windows = torch.cat([encoder.forward(pad(tokens, rows, pad_id, device)) for rows in batches])
    order = torch.tensor([owners[row] for rows in batches for row in rows], device=device)
    vectors = normalize(
        windows.new_zeros(len(texts), windows.shape[1]).index_add(0, order, windows)
    )
    topic, text, point = vectors[torch.from_numpy(places)].unflatten(0, (3, -1))
    topic = topic * torch.tensor((pairs["topic"] != "").to_numpy(), device=device)[:, None]
    cosines = (without_topic(text, topic) * without_topic(point, topic)).sum(-1).float()
    wanted = torch.tensor(pairs["label"].to_numpy(), dtype=torch.float32, device=device)
    return binary_cross_entropy_with_logits(_SCALE * (cosines - _MIDPOINT), wanted)
