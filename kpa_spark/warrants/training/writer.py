"""Train the writer to propose warrants: from a claim and a reason to the premise between them."""

import random

import pandas as pd

from kpa_spark.models.folder import open_model
from kpa_spark.models.writer import warrant_prompt
from kpa_spark.prepare.text.wording import trimmed
from kpa_spark.training import written
from kpa_spark.training.loop import Training
from kpa_spark.training.writer import Example, fit_writer, like_lengths
from kpa_spark.warrants.training.items import right_warrants, some_items


def train_warrant_writer(choices: pd.DataFrame, training: Training) -> None:
    """With `augment`, the table is read once, in parts, and the model-written warrants every epoch.

    Those state principles, as a summary wants them. ARCT's warrants are mostly particular facts, so
    they get a prompt of their own.
    """
    recipe, rng = training.recipe, random.Random(training.recipe.seed)
    own = _examples(some_items(choices, recipe.most_pairs, recipe.seed), not recipe.augment)
    stated, steps = written.table("principles").itertuples(index=False), []
    principles = [(warrant_prompt(claim, reason), text) for claim, reason, text in stated]
    for epoch in range(recipe.epochs):
        examples = own[epoch :: recipe.epochs] + principles if recipe.augment else own
        batches = like_lengths(examples, recipe.batch_size, rng)
        steps += rng.sample(batches, len(batches))
    # Nothing in the items says whether a written warrant is sound, so the shipped numbers are kept.
    training.finish(fit_writer(steps, training), doubt=open_model("warrant_writer").spec["doubt"])


def _examples(choices: pd.DataFrame, general: bool) -> list[Example]:
    rows = zip(choices["claim"], choices["reason"], right_warrants(choices), strict=True)
    return [(warrant_prompt(claim, why, general), trimmed(text)) for claim, why, text in rows]
