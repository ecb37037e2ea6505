"""The stance and quality models, both trained on IBM-ArgQ-Rank-30kArgs.

Its table has the columns `text, topic, split, quality, stance`, with stance 1 or -1.
"""

import random

import pandas as pd

from kpa_spark.training.cross_encoder import fit
from kpa_spark.training.loop import Training

# ArgQ holds the arguments of ArgKP-2021's dev split, on which the whole pipeline is measured.
ARGKP_DEV_TOPICS = (
    "We should abandon the use of school uniform",
    "We should abolish the right to keep and bear arms",
    "We should adopt an austerity regime",
    "We should end affirmative action",
)
_NEGATED_SHARE = 0.15
_SUPPORT_AS_ENTAILMENT = {"entailment": 0.5, "contradiction": -0.5}


def trainable(argq: pd.DataFrame) -> pd.DataFrame:
    allowed = (argq["split"] != "test") & ~argq["topic"].isin(ARGKP_DEV_TOPICS)
    return argq[allowed].sort_values(["topic", "text"])


def train_stance(argq: pd.DataFrame, training: Training) -> None:
    """Tune an entailment model so that its logit is above 0 where the text supports the topic."""
    rng = random.Random(training.recipe.seed)
    examples = []
    for row in trainable(argq).itertuples():
        topic, pro = str(row.topic), row.stance == 1
        # No ArgQ topic says "should not", but users' claims do.
        if " should " in topic and rng.random() < _NEGATED_SHARE:
            topic, pro = topic.replace(" should ", " should not ", 1), not pro
        examples.append((str(row.text), topic, float(pro)))
    training.finish(fit(examples, training, _SUPPORT_AS_ENTAILMENT).model)


def train_quality(argq: pd.DataFrame, training: Training) -> None:
    """Predict how many readers would use a text as it is. Many inputs have no topic, nor has it."""
    examples = [(str(row.text), "", row.quality) for row in trainable(argq).itertuples()]
    training.finish(fit(examples, training).model)
