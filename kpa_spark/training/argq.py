"""IBM-ArgQ-Rank-30kArgs: its part that may be trained on, and the quality model.

Its table has the columns `text, topic, split, quality, stance`, with stance 1 or -1.
"""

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


def trainable(argq: pd.DataFrame) -> pd.DataFrame:
    allowed = (argq["split"] != "test") & ~argq["topic"].isin(ARGKP_DEV_TOPICS)
    return argq[allowed].sort_values(["topic", "text"])


def train_quality(argq: pd.DataFrame, training: Training) -> None:
    """Predict how many readers would use a text as it is. Many inputs have no topic, nor has it."""
    examples = [(str(row.text), "", row.quality) for row in trainable(argq).itertuples()]
    training.finish(fit(examples, training).model)
