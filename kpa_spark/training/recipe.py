"""The settings of a training run."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from kpa_spark.config import read_toml
from kpa_spark.errors import InputError
from kpa_spark.models.folder import WORD_ENCODERS


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    kind: Literal[
        "encoder",
        "cross-encoder",
        "form",
        "writer",
        "stance",
        "quality",
        "warrant-cross-encoder",
        "warrant-writer",
    ] = "cross-encoder"
    base: str = "FacebookAI/roberta-base"
    epochs: int = Field(default=1, ge=1)
    learning_rate: float = Field(default=2e-4, gt=0)
    batch_size: int = Field(default=16, ge=1)
    warm_up: float = Field(default=0.06, ge=0, le=1)
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0.0, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    # A model of the same kind to go on from, by name or folder. It sets `base` and `rank`.
    start: str | None = None
    # Hard negatives: the share of sentences that also meet key points of the other side.
    foils: float = Field(default=0.15, ge=0, le=1)
    # Adds negated key points, reported views and boilerplate; see `augment.py`.
    augment: bool = False
    # For a base that reads many languages. It only gets an adapter, or it would forget them.
    multilingual: bool = False
    # An encoder, by name or folder, whose cosines an encoder learns beside the labels.
    teacher: str | None = None
    # For an encoder: no more steps than this, drawn evenly from the data sets. 0 stands for all.
    most_steps: int = Field(default=0, ge=0)

    # The rest steers cross-encoders alone.
    tune: Literal["adapter", "everything"] = "adapter"
    # The layers below these get no adapter. 0 stands for all.
    top_layers: int = Field(default=0, ge=0)
    rank: int = Field(default=16, ge=1)
    # Without this, text is read in lower case.
    cased: bool = False
    loss: Literal["cross-entropy", "regression"] = "cross-entropy"
    # Non-matches count only among an argument's closest key points, as after pruning. 0: all do.
    closest: int = Field(default=2, ge=0)
    undecided: Literal["soft", "skip"] = "soft"
    # A random part of the pairs, where all would take too long. 0 stands for all.
    most_pairs: int = Field(default=0, ge=0)
    # The cascade's band is fitted to hold no more pairs than this for each sentence.
    pairs_read: float = Field(default=0.55, gt=0)
    with_topic: bool = False
    # Batches of texts of like length, for a base other than BERT or RoBERTa, which is padded.
    like_lengths: bool = False
    match_copies: int = Field(default=1, ge=1)
    # Without this no topic is held out, and the model's own output is the score.
    calibrate: bool = True


class SecovarcRecipe(BaseModel):
    """But for the encoder, the defaults are the paper's."""

    model_config = Recipe.model_config

    kind: Literal["secovarc"] = "secovarc"
    # A hub model or its folder, or else cove, bilstm or bow.
    base: str = "cross-encoder/nli-deberta-v3-small"
    # The published files. Without GloVe, bilstm and bow start from random word vectors.
    glove: str | None = None
    cove: str | None = None
    pooling: Literal["max", "last", "mean"] = "max"
    heuristics: bool = True
    # Gives each dimension of a hub encoder's vectors the same mean and spread.
    standardise: bool = True
    epochs: int = Field(default=10, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)
    # By default `learning_rate`, which would ruin a hub model, so that one is left as it is.
    encoder_learning_rate: float | None = Field(default=None, ge=0)
    batch_size: int = Field(default=64, ge=1)
    l2: float = Field(default=1e-5, ge=0)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**31)

    # A second text that a hub encoder reads with every sentence.
    prompt: str | None = None

    # Above 0, the encoder gets an adapter of this rank, and the rest applies; see `reasoning.py`.
    rank: int = Field(default=0, ge=0)
    top_layers: int = Field(default=0, ge=0)
    # Adds the model-written items.
    augment: bool = False
    # A warrant scorer, by name or folder, that labels so many other pairings of the items.
    teacher: str | None = None
    teacher_items: int = Field(default=300, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _bag_of_words_is_a_mean(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"pooling": "mean"} | values if values.get("base") == "bow" else values

    @model_validator(mode="after")
    def _files_fit(self) -> Self:
        if (self.base == "cove") != bool(self.cove) or (self.cove and not self.glove):
            raise ValueError("--base cove, --cove FILE and --glove FILE go together; pass all")
        if self.glove and self.base not in WORD_ENCODERS:
            raise ValueError(f"--glove needs a --base of {', '.join(WORD_ENCODERS)}; pass one")
        if self.rank and (self.base in WORD_ENCODERS or not self.heuristics):
            raise ValueError(
                "rank needs a hub model as base, and heuristics; set those, or no rank"
            )
        if not self.rank and (self.teacher or self.augment):
            raise ValueError("teacher and augment need a rank; set one, such as 8")
        return self


# The settings that choose among the variants of Kim et al., and so ask for their recipe.
_PAPER_VARIANTS = {"base", "pooling", "heuristics", "encoder_learning_rate", "glove", "cove"}
RECIPES = read_toml(Path(__file__).with_name("recipes.toml"))


def load_recipe(name: str, changes: dict[str, Any]) -> Recipe | SecovarcRecipe:
    """The recipe called `name`, or in the TOML file `name`, with `changes` over it."""
    if name not in RECIPES and not Path(name).is_file():
        raise InputError(f"No recipe {name!r}. Name a TOML file, or one of: {', '.join(RECIPES)}.")
    values = RECIPES.get(name) or read_toml(Path(name))
    if name == "secovarc" and not _PAPER_VARIANTS.isdisjoint(changes):
        values = {"kind": "secovarc"}
    if values.get("start") and "base" in changes:
        raise InputError(f"{name} goes on from {values['start']}. Drop --base, or train `roberta`.")
    model = SecovarcRecipe if values.get("kind") == "secovarc" else Recipe
    try:
        return model.model_validate(values | changes)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise InputError(f"{first['msg'].removeprefix('Value error, ')}.") from None
        raise InputError(
            f"Bad setting {first['loc'][0]} = {first['input']!r} for {name}: {first['msg']}. "
            f"The settings are: {', '.join(model.model_fields)}."
        ) from None
