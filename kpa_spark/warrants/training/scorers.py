"""Train either kind of warrant scorer, and record its accuracy."""

import logging
import random
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import save

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE
from kpa_spark.models.runtime.device import Device
from kpa_spark.training.cross_encoder import pair_logits, untrained
from kpa_spark.training.loop import Training, write_trained_spec
from kpa_spark.training.pairs import in_held_out_sixth
from kpa_spark.training.recipe import Recipe, SecovarcRecipe
from kpa_spark.training.weights import as_stored
from kpa_spark.warrants.accuracy import accuracy, as_scorer, triples
from kpa_spark.warrants.scorer import premise
from kpa_spark.warrants.training.items import (
    batches,
    choice_loss,
    decoy_items,
    some_items,
    written_items,
)
from kpa_spark.warrants.training.reasoning import train_reasoning, with_lessons
from kpa_spark.warrants.training.secovarc import SecovarcTrainer

log = logging.getLogger(__name__)

# Tables of choices to measure on, by name. In the paper's recipe, the first chooses the epoch.
Dev = Mapping[str, pd.DataFrame]

_LINK_AS_ENTAILMENT = {"entailment": 0.5, "contradiction": -0.5}


def with_dev(choices: pd.DataFrame, dev: Dev) -> tuple[pd.DataFrame, Dev]:
    """Without dev data, a sixth of the debates is held out as that."""
    if dev:
        return choices, dev
    if choices["debate"].nunique() < 2:
        raise InputError("The data has one debate, so none can be held out. Pass --dev FILE.")
    held = in_held_out_sixth(choices["debate"])
    return choices[~held], {"held-out debates": choices[held]}


def train_secovarcs(
    choices: pd.DataFrame,
    dev: Dev,
    recipe: SecovarcRecipe,
    device: Device,
    folders: Mapping[int, Path],
) -> list[dict[str, float]]:
    """One model for each seed, in that seed's folder, and their accuracies."""
    paper = None if recipe.rank else SecovarcTrainer(recipe, choices, device)
    lessons, runs = choices if paper else with_lessons(choices, recipe, device), []
    for seed, out in folders.items():
        own = recipe.model_copy(update={"seed": seed})
        if paper:
            model, epoch = paper.train(next(iter(dev.values())), seed)
            measure = partial(paper.measure, model)
        else:
            model, epoch = train_reasoning(lessons, own, device), recipe.epochs
            measure = partial(accuracy, as_scorer(model))
        runs.append({name: round(measure(rows), 4) for name, rows in dev.items()})
        stored = {name: as_stored(name, tensor) for name, tensor in model.tensors().items()}
        (out / WEIGHTS_FILE).write_bytes(save(stored))
        write_trained_spec(out, own, accuracy=runs[-1], epoch=epoch)
    return runs


def train_cross_encoder(choices: pd.DataFrame, dev: Dev, training: Training) -> dict[str, float]:
    scorer = untrained(training, _LINK_AS_ENTAILMENT)

    def loss_of(rows: pd.DataFrame) -> torch.Tensor:
        both = triples(rows)
        premises = list(map(premise, both["reason"], both["warrant"]))
        return choice_loss(pair_logits(scorer, premises, list(both["claim"])), rows)

    training.optimise(scorer.model, _steps(choices, training.recipe), loss_of)
    log.info("measure")
    with training.precision():
        scores = as_scorer(scorer)
        measured = {name: round(accuracy(scores, rows), 4) for name, rows in dev.items()}
    training.finish(scorer.model, accuracy=measured)
    return measured


def _steps(choices: pd.DataFrame, recipe: Recipe) -> Sequence[pd.DataFrame]:
    rng, made = random.Random(recipe.seed), [written_items(), decoy_items(recipe.seed)]
    own = some_items(choices, recipe.most_pairs, recipe.seed)
    rows = pd.concat([own, *made * recipe.augment], ignore_index=True)
    epochs = (
        batches(rows, recipe.batch_size, recipe.like_lengths, rng) for _ in range(recipe.epochs)
    )
    return [step for epoch in epochs for step in epoch]
