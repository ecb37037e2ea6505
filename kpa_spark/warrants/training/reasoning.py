"""Train a SECOVARC whose choice follows the claim.

The paper's recipe lets it go by cues in the warrant, such as "not". This one keeps the network, and
changes how it learns: from items beside their negated twins, from a teacher's verdicts on other
pairings, and with an adapter on the encoder.
"""

import logging
import random

import numpy as np
import pandas as pd
import torch
from scipy.special import expit

from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.runtime.device import Device, keep_freed_memory
from kpa_spark.training.recipe import SecovarcRecipe
from kpa_spark.training.weights import add_adapter
from kpa_spark.warrants.accuracy import as_scorer, triples
from kpa_spark.warrants.score import TRIPLE
from kpa_spark.warrants.scorer import open_scorer
from kpa_spark.warrants.secovarc import Head, Secovarc
from kpa_spark.warrants.token_encoders import HubEncoder
from kpa_spark.warrants.training.items import batches, choice_loss, other_pairings, written_items

log = logging.getLogger(__name__)

_TEXTS_STANDARDISED_ON = 600
# Small batches of like length, since a step's sentences are few and padding would be much of them.
_TOKENS_AT_ONCE = 400
_PRODUCT_WEIGHT = 0.3


def with_lessons(choices: pd.DataFrame, recipe: SecovarcRecipe, device: Device) -> pd.DataFrame:
    """With the model-written items, and other pairings. Their `label` is the teacher's chance."""
    choices = pd.concat([choices, *[written_items()] * recipe.augment], ignore_index=True)
    if not recipe.teacher:
        return choices
    rows = other_pairings(choices, recipe.teacher_items, recipe.seed)
    log.info(f"let {recipe.teacher} label {len(rows):,} other pairings")
    teacher = as_scorer(CrossEncoder.load(open_scorer(recipe.teacher), device))
    first, second = np.split(teacher(*(list(triples(rows)[name]) for name in TRIPLE)), 2)
    return pd.concat([choices, rows.assign(label=expit(second - first))], ignore_index=True)


def train_reasoning(choices: pd.DataFrame, recipe: SecovarcRecipe, device: Device) -> Secovarc:
    """The model after the last epoch. No dev data has a say."""
    model, rng = _untrained(choices, recipe, device), random.Random(recipe.seed)
    epochs = (batches(choices, recipe.batch_size, False, rng) for _ in range(recipe.epochs))
    steps = [rows for epoch in epochs for rows in epoch]
    tuned = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(tuned, recipe.learning_rate, weight_decay=recipe.l2, fused=True)
    decay = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(steps))
    keep_freed_memory()
    model.head.train()
    for done, rows in enumerate(steps, 1):
        places, texts = pd.factorize(triples(rows)[TRIPLE].to_numpy().T.ravel())
        vectors = model.standardised(model.pooled(list(texts), _TOKENS_AT_ONCE))
        loss = choice_loss(model.head(*vectors[places].unflatten(0, (3, -1))), rows)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(tuned, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        decay.step()
        if done % 20 == 0:
            log.info(f"step {done} of {len(steps)}, loss {loss.item():.3f}")
    return model.eval()


@torch.no_grad()
def _untrained(choices: pd.DataFrame, recipe: SecovarcRecipe, device: Device) -> Secovarc:
    """It starts by asking whether claim and warrant are alike, whatever the reason.

    From the paper's tiny first weights, the product of the three has next to no gradient.
    """
    torch.manual_seed(recipe.seed)
    encoder = HubEncoder(recipe.base, recipe.prompt)
    add_adapter(encoder.model, recipe.top_layers, recipe.rank)
    head = Head(encoder.size, recipe.heuristics, recipe.dropout)
    head.claim.load_state_dict(head.warrant.state_dict())
    head.reason.weight.zero_()
    head.reason.bias.fill_(1)
    head.output.weight.zero_()[0, -head.reason.out_features :] = _PRODUCT_WEIGHT
    model = Secovarc(encoder, head, recipe.pooling, device)
    texts = sorted({*choices["claim"], *choices["warrant0"], *choices["warrant1"]})
    drawn = random.Random(recipe.seed).sample(texts, min(len(texts), _TEXTS_STANDARDISED_ON))
    model.standardise_as(model.pooled(drawn, _TOKENS_AT_ONCE))
    return model
