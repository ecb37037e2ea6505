"""Train the stance model, on texts whose side is known.

Their table has the columns `text, topic, opposite, pro, source`. `opposite` is the claim of the
other side, or empty where the data has none.
"""

import random

import pandas as pd

from kpa_spark.prepare.text.claims import stance_opening, with_auxiliary_negated
from kpa_spark.training.cross_encoder import fit
from kpa_spark.training.loop import Training

# Most data words all its topics one way, as in "We should ...", but users' claims say "not" too.
_NEGATED_SHARE = 0.25
_SUPPORT_AS_ENTAILMENT = {"entailment": 0.5, "contradiction": -0.5}


def train_stance(texts: pd.DataFrame, training: Training) -> None:
    """Tune an entailment model so that its logit is above 0 where the text supports the topic."""
    recipe, examples = training.recipe, []
    rng = random.Random(recipe.seed)
    mixed = texts.sort_values(["topic", "text"]).sample(frac=1, random_state=recipe.seed)
    # The limit is for each set, so that many short arguments do not drown the few real posts.
    for row in mixed.groupby("source").head(recipe.most_pairs or len(mixed)).itertuples():
        topic, pro = str(row.topic), bool(row.pro)
        opposite = str(row.opposite) or with_auxiliary_negated(topic)
        if opposite and rng.random() < (0.5 if row.opposite else _NEGATED_SHARE):
            topic, pro = opposite, not pro
        examples.append((stance_opening(str(row.text)), topic, float(pro)))
    training.finish(fit(examples, training, _SUPPORT_AS_ENTAILMENT).model)
