"""The stance and quality models, both trained on IBM-ArgQ-Rank-30kArgs.

Its table has the columns `text, topic, split, quality, stance`, with stance 1 or -1.
"""

import random
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification

from kpa_spark.errors import InputError
from kpa_spark.models.cross_encoder import ONE_LOGIT
from kpa_spark.models.device import Device
from kpa_spark.models.folder import write_spec
from kpa_spark.models.network import load_base
from kpa_spark.training.cross_encoder import fit_adapter
from kpa_spark.training.loop import NO_DROPOUT, save_changes
from kpa_spark.training.recipe import Recipe

# ArgQ holds the arguments of ArgKP-2021's dev split, on which the whole pipeline is measured.
ARGKP_DEV_TOPICS = (
    "We should abandon the use of school uniform",
    "We should abolish the right to keep and bear arms",
    "We should adopt an austerity regime",
    "We should end affirmative action",
)
_NEGATED_SHARE = 0.15


def trainable(argq: pd.DataFrame) -> pd.DataFrame:
    allowed = (argq["split"] != "test") & ~argq["topic"].isin(ARGKP_DEV_TOPICS)
    return argq[allowed].sort_values(["topic", "text"])


def train_stance(argq: pd.DataFrame, out: Path, recipe: Recipe, device: Device) -> None:
    """Tune an entailment model so that its logit is above 0 where the text supports the topic."""
    rng = random.Random(recipe.seed)
    examples = []
    for row in trainable(argq).itertuples():
        topic, pro = str(row.topic), row.stance == 1
        # No ArgQ topic says "should not", but users' claims do.
        if " should " in topic and rng.random() < _NEGATED_SHARE:
            topic, pro = topic.replace(" should ", " should not ", 1), not pro
        examples.append((str(row.text), topic, float(pro)))

    torch.manual_seed(recipe.seed)
    model, tokenizer = load_base(recipe.base, AutoModelForSequenceClassification, **NO_DROPOUT)
    _keep_entailment_margin(model, recipe.base)
    fit_adapter(model, tokenizer, examples, recipe, device)
    save_changes(model, out)
    write_spec(out, {"kind": "stance", **asdict(recipe)})


def _keep_entailment_margin(model: Any, base: str) -> None:
    """Replace the three-way head by one logit: entailment less contradiction."""
    labels = {name.lower(): number for name, number in model.config.label2id.items()}
    if not {"entailment", "contradiction"} <= labels.keys():
        raise InputError(f"{base} is no entailment model. Pass a --base that was trained on NLI.")
    *_, head = (module for module in model.modules() if isinstance(module, torch.nn.Linear))
    for name in ("weight", "bias"):
        values = getattr(head, name).detach()
        margin = values[[labels["entailment"]]] - values[[labels["contradiction"]]]
        setattr(head, name, torch.nn.Parameter(margin / 2))
    head.out_features = 1


def train_quality(argq: pd.DataFrame, out: Path, recipe: Recipe, device: Device) -> None:
    """Predict how many readers would use a text as it is. Many inputs have no topic, nor has it."""
    examples = [(str(row.text), "", row.quality) for row in trainable(argq).itertuples()]
    torch.manual_seed(recipe.seed)
    model, tokenizer = load_base(
        recipe.base, AutoModelForSequenceClassification, **ONE_LOGIT, **NO_DROPOUT
    )
    fit_adapter(model, tokenizer, examples, recipe, device)
    save_changes(model, out)
    write_spec(out, {"kind": "quality", **asdict(recipe)})
