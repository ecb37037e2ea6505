"""Train the writer: from a coded key point's sentences to its wording, and on to its theme."""

import logging
import random
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import torch

from kpa_spark.errors import InputError
from kpa_spark.matching.matcher import encoder_matcher
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.network import load_base, load_tokenizer, read_config
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.t5 import is_flan_t5
from kpa_spark.models.writer import Writer, as_batch, heading_prompt, point_prompt
from kpa_spark.prepare.text.wording import trimmed
from kpa_spark.schema import GROUP
from kpa_spark.selection.clusters import EXAMPLES
from kpa_spark.training.loop import Training
from kpa_spark.training.pairs import hold_out
from kpa_spark.training.weights import add_adapter, load_changes, save_changes
from kpa_spark.training.wordings import fit_themes

log = logging.getLogger(__name__)

# A prompt and its answer.
Example = tuple[str, str]

_RANK = 6
# Clusters are not pure, so this share of them gets a sentence that makes another point.
_STRAYS = 0.3
_IGNORED = -100


def train_writer(pairs: pd.DataFrame, encoder: ModelFolder, training: Training) -> None:
    recipe, (taught, held_out) = training.recipe, hold_out(pairs)
    rng, steps = random.Random(recipe.seed), []
    for _ in range(recipe.epochs):
        points = like_lengths(list(_points(taught, rng)), recipe.batch_size, rng)
        headings = like_lengths(list(_headings(taught, rng)), 2 * recipe.batch_size, rng)
        steps += rng.sample(points + headings, len(points) + len(headings))
    if not steps:
        raise InputError("No key point has a matching text. Add labelled rows to the data.")
    model = fit_writer(steps, training)
    log.info("calibrate")
    save_changes(model, recipe.base, training.out)
    unfinished = ModelFolder(str(training.out), False, "writer", recipe.base, "")
    training.finish(model, **calibrate_writer(held_out, unfinished, encoder, training.device))


def fit_writer(steps: Sequence[Sequence[Example]], training: Training) -> torch.nn.Module:
    """The base with an adapter that has learnt to give each prompt's answer."""
    recipe = training.recipe
    if not is_flan_t5(read_config(recipe.base)):
        raise InputError(f"{recipe.base} is no Flan-T5 model. Name one with --base.")
    torch.manual_seed(recipe.seed)
    model = load_base(recipe.base, "T5ForConditionalGeneration", dropout_rate=recipe.dropout).to(
        training.device.name
    )
    add_adapter(model, recipe.top_layers, _RANK)
    if recipe.start:
        load_changes(model, open_model(recipe.start, recipe.kind))
    tokenizer = load_tokenizer(recipe.base)

    def loss_of(batch: Sequence[Example]) -> torch.Tensor:
        prompts, answers = (
            as_batch(tokenizer, own, training.device) for own in zip(*batch, strict=True)
        )
        labels = answers["input_ids"].masked_fill(answers["attention_mask"] == 0, _IGNORED)
        return model(**prompts, labels=labels, use_cache=False).loss

    training.optimise(model, steps, loss_of)
    return model


def calibrate_writer(
    held_out: pd.DataFrame, folder: ModelFolder, encoder: ModelFolder, device: Device
) -> dict[str, Any]:
    """The entries of a writer's `model.json`."""
    models = encoder_matcher(encoder), Encoder.load(encoder, device), Writer.load(folder, device)
    # Nothing in a coded set says whether a wording is fit to publish, so these are kept.
    kept = {name: open_model("writer").spec[name] for name in ("naming", "fitness")}
    return kept | {"themes": fit_themes(held_out, *models)}


def _points(pairs: pd.DataFrame, rng: random.Random) -> Iterator[Example]:
    for (_, topic, stance), rows in pairs.groupby(["source", *GROUP]):
        matches = rows[rows["label"] > 0.5]
        for wording, own in matches.groupby("key_point"):
            # A cluster's central sentences make its point and no other.
            alone = sorted(set(own["text"]) - set(matches.drop(own.index)["text"]))
            texts = alone if len(alone) > 2 else sorted(set(own["text"]))
            drawn = rng.sample(texts, min(len(texts), rng.randint(3, EXAMPLES)))
            if len(drawn) > 3 and rng.random() < _STRAYS:
                drawn[rng.randrange(len(drawn))] = rng.choice(list(matches["text"]))
            yield point_prompt(str(topic), str(stance), drawn), trimmed(str(wording))


def _headings(pairs: pd.DataFrame, rng: random.Random) -> Iterator[Example]:
    for row in pairs[pairs["theme"] != ""].drop_duplicates("key_point_id").itertuples():
        yield heading_prompt(row.topic, rng.choice([row.key_point, row.reworded])), row.theme


def like_lengths(examples: list[Example], size: int, rng: random.Random) -> list[list[Example]]:
    """Batches of like length, since they are padded."""
    ordered = sorted(rng.sample(examples, len(examples)), key=lambda pair: len(pair[0]) // 20)
    return [ordered[at : at + size] for at in range(0, len(ordered), size)]
