"""Tune the sentence encoder so that a sentence lies close to its key points, and shows its role."""

import logging
import random
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, normalize

from kpa_spark.matching.blend import COSINE_SCALE
from kpa_spark.matching.matcher import encoder_matcher
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ROLES_HEAD, open_model
from kpa_spark.models.network import load_base
from kpa_spark.models.roles import ROLE_SCALE, ROLES, Roles
from kpa_spark.models.runtime.batching import pad
from kpa_spark.models.vectors import without_topic
from kpa_spark.schema import GROUP
from kpa_spark.training import augment
from kpa_spark.training.calibration import calibrate_encoder
from kpa_spark.training.loop import Training
from kpa_spark.training.pairs import UNDECIDED, hold_out, off_held_out_topics
from kpa_spark.training.recipe import Recipe
from kpa_spark.training.weights import add_adapter, load_changes
from kpa_spark.training.wordings import fit_themes

log = logging.getLogger(__name__)

# The losses read a cosine as the logit COSINE_SCALE * (cosine - _MIDPOINT).
_MIDPOINT = 0.42
_NO_ROLE = -100


class _Step(NamedTuple):
    """Some sentences of one group, against that group's key points."""

    topic: str
    texts: list[str]
    points: list[str]
    # A row for each text and a column for each key point. NaN: the pair has no label.
    labels: np.ndarray
    roles: list[int]


def train_encoder(pairs: pd.DataFrame, teacher_pairs: pd.DataFrame, training: Training) -> None:
    recipe = training.recipe
    taught, held_out = hold_out(pairs)
    teacher_pairs = off_held_out_topics(teacher_pairs, taught, held_out)
    model = load_base(recipe.base, "AutoModel", **training.dropout)
    encoder = Encoder(model, recipe.base, replace(training.device, dtype=torch.float32))
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(not name.startswith(("embeddings", "pooler")))
    if recipe.multilingual:
        add_adapter(model, recipe.top_layers, recipe.rank)
    start = open_model(recipe.start, "encoder") if recipe.start else None
    if taught["role"].notna().any() or (start and Roles.load(start).weight is not None):
        size = (len(ROLES), model.config.hidden_size)
        head = torch.nn.Parameter(torch.zeros(size, device=training.device.name))
        model.register_parameter(ROLES_HEAD, head)
    if start:
        load_changes(model, start)

    steps = _steps(
        pd.concat([taught, _completed(teacher_pairs)]) if len(teacher_pairs) else taught, recipe
    )
    teacher = (
        Encoder.load(open_model(recipe.teacher, "encoder"), training.device)
        if recipe.teacher
        else None
    )
    training.optimise(model, steps, lambda step: _loss(encoder, teacher, step))
    log.info("calibrate")
    weight = getattr(model, ROLES_HEAD, None)
    roles = Roles(None if weight is None else weight.detach().cpu().numpy())
    with training.precision():
        fitted = calibrate_encoder(held_out, encoder, roles)
        fitted["themes"] = fit_themes(held_out, encoder_matcher(open_model("encoder")), encoder)
    training.finish(model, **fitted)


def _completed(teacher_pairs: pd.DataFrame) -> pd.DataFrame:
    """A pair that was too far apart to be put to the teacher is taken as no match."""
    texts = teacher_pairs[[*GROUP, "text"]].drop_duplicates()
    points = teacher_pairs[[*GROUP, "key_point", "reworded"]].drop_duplicates()
    return texts.merge(points, on=GROUP).merge(teacher_pairs, how="left").fillna({"label": 0})


def _steps(pairs: pd.DataFrame, recipe: Recipe) -> list[_Step]:
    rng, steps = random.Random(recipe.seed), []
    pairs = pairs.fillna({"label": UNDECIDED})
    for epoch in range(recipe.epochs):
        seed = recipe.seed + epoch
        tables = [pairs, augment.other_side(pairs, recipe.foils, seed)]
        if recipe.augment:
            made = augment.negations(pairs, seed), augment.roles(pairs, seed)
            tables += [*made, augment.opposites(seed)]
        groups = pd.concat(tables, ignore_index=True).groupby(GROUP)
        own = [step for _, rows in groups for step in _of_group(rows, recipe.batch_size, rng)]
        steps += rng.sample(own, len(own))
    if not recipe.most_steps:
        return steps
    sources = pd.Series([step.topic for step in steps]).map(pairs.groupby("topic")["source"].min())
    # The made-up groups belong to no data set, and so come last.
    turns = sources.groupby(sources).cumcount().sort_values(kind="stable")
    drawn = [steps[at] for at in turns.index[: recipe.most_steps]]
    return rng.sample(drawn, len(drawn))


def _of_group(rows: pd.DataFrame, size: int, rng: random.Random) -> list[_Step]:
    """A key point comes in either of its wordings, but never in that of one of the texts."""
    labels = rows.groupby(["text", "key_point"])["label"].first().unstack()
    reworded = dict(zip(rows["key_point"], rows["reworded"], strict=True))
    roles = rows.groupby("text")["role"].first().reindex(rows["text"].unique())
    order, count = rng.sample(list(roles.index), len(roles)), max(1, round(len(roles) / size))
    steps = []
    for texts in (order[at::count] for at in range(count)):
        grid = labels.reindex(texts).dropna(axis=1, how="all")
        points = [
            point if reworded[point] in texts else rng.choice([point, reworded[point]])
            for point in grid
        ]
        numbers = [ROLES.index(role) if role in ROLES else _NO_ROLE for role in roles[texts]]
        steps.append(_Step(rows["topic"].iloc[0], texts, points, grid.to_numpy(float), numbers))
    return steps


def _loss(encoder: Encoder, teacher: Encoder | None, step: _Step) -> torch.Tensor:
    """Each pair on its own, the choice among a sentence's key points and "none", and its role."""
    topic, *_ = vectors = _vectors(encoder, [step.topic, *step.texts, *step.points])
    within = without_topic(vectors[1:], topic * bool(step.topic))
    texts, points = within[: len(step.texts)], within[len(step.texts) :]
    with torch.autocast(texts.device.type, enabled=False):
        logits = COSINE_SCALE * (texts @ points.T - _MIDPOINT)
        labels = logits.new_tensor(step.labels)
        known, labels = ~labels.isnan(), labels.nan_to_num()
        alone = binary_cross_entropy_with_logits(logits, labels, known.float(), reduction="sum")
        none = (1 - labels.sum(dim=1, keepdim=True)).clamp_min(0)
        choices = torch.cat([logits.masked_fill(~known, -1e4), torch.zeros_like(none)], dim=1)
        wanted = normalize(torch.cat([labels, none], dim=1), p=1)
        loss = alone / 2 + cross_entropy(choices, wanted, reduction="sum")
        if (head := getattr(encoder.model, ROLES_HEAD, None)) is not None:
            roles = torch.tensor(step.roles, device=texts.device)
            loss = loss + cross_entropy(ROLE_SCALE * texts @ head.T, roles, reduction="sum")
        if teacher:
            # The two have spaces of their own, so only their cosines can be compared.
            theirs = within.new_tensor(
                teacher.embed_within(step.topic, [*step.texts, *step.points])
            )
            gaps = COSINE_SCALE * (within @ within.T - theirs @ theirs.T)
            loss = loss + len(texts) * gaps.square().mean() / 2
    return loss / len(texts)


def _vectors(encoder: Encoder, texts: list[str]) -> torch.Tensor:
    """As `encoder.embed`, in one batch and with gradients."""
    tokens, owners = encoder.tokenizer.texts(texts)
    rows = sorted(range(len(owners)), key=lambda row: len(tokens["input_ids"][row]))
    windows = encoder.forward(pad(tokens, rows, encoder.tokenizer.pad_id, encoder.device.name))
    places = torch.tensor([owners[row] for row in rows], device=windows.device)
    return normalize(windows.new_zeros(len(texts), windows.shape[1]).index_add(0, places, windows))
