"""Train either kind of warrant scorer, and record its accuracy."""

import logging
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import torch
from safetensors.torch import save
from torch.nn.functional import binary_cross_entropy_with_logits

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE
from kpa_spark.training.cross_encoder import pair_logits, untrained
from kpa_spark.training.loop import Training, write_trained_spec
from kpa_spark.training.pairs import in_held_out_sixth
from kpa_spark.training.recipe import SecovarcRecipe
from kpa_spark.warrants.accuracy import accuracy, as_scorer, triples
from kpa_spark.warrants.scorer import premise
from kpa_spark.warrants.training.secovarc import SecovarcTrainer

log = logging.getLogger(__name__)

# Tables of choices to measure on, by name. The first also chooses SECOVARC's epoch.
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


def train_secovarc(
    trainer: SecovarcTrainer, recipe: SecovarcRecipe, dev: Dev, out: Path
) -> dict[str, float]:
    model, epoch = trainer.train(next(iter(dev.values())), recipe.seed)
    measured = {name: round(trainer.measure(model, rows), 4) for name, rows in dev.items()}
    (out / WEIGHTS_FILE).write_bytes(save(model.tensors()))
    write_trained_spec(out, recipe, accuracy=measured, epoch=epoch)
    return measured


def train_cross_encoder(choices: pd.DataFrame, dev: Dev, training: Training) -> dict[str, float]:
    """Each warrant's score learns its label, and the gap between the two learns the choice."""
    scorer = untrained(training, _LINK_AS_ENTAILMENT)

    def loss_of(rows: pd.DataFrame) -> torch.Tensor:
        both = triples(rows)
        premises = list(map(premise, both["reason"], both["warrant"]))
        first, second = pair_logits(scorer, premises, list(both["claim"])).chunk(2)
        label = first.new_tensor(list(rows["label"]))
        return binary_cross_entropy_with_logits(
            torch.cat([second - first, first, second]), torch.cat([label, 1 - label, label])
        )

    training.optimise(scorer.model, _steps(choices, training), loss_of)
    log.info("measure")
    with training.precision():
        scores = as_scorer(scorer)
        measured = {name: round(accuracy(scores, rows), 4) for name, rows in dev.items()}
    training.finish(scorer.model, accuracy=measured)
    return measured


def _steps(choices: pd.DataFrame, training: Training) -> Sequence[pd.DataFrame]:
    """An item lies beside its negated twin, so that a cue in the warrant alone gains nothing."""
    rng, size = random.Random(training.recipe.seed), training.recipe.batch_size
    twins = list(choices.groupby(["reason", "warrant0", "warrant1"]).indices.values())
    steps = []
    for _ in range(training.recipe.epochs):
        order = [row for rows in rng.sample(twins, len(twins)) for row in rows]
        steps += [choices.iloc[order[at : at + size]] for at in range(0, len(order), size)]
    return steps
