"""The settings of a training run."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kpa_spark.config import read_toml
from kpa_spark.errors import InputError

_SMALL = "sentence-transformers/all-MiniLM-L6-v2"


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    kind: Literal["encoder", "cross-encoder", "stance", "quality"] = "cross-encoder"
    base: str = "FacebookAI/roberta-base"
    epochs: int = Field(default=1, ge=1)
    learning_rate: float = Field(default=2e-4, gt=0)
    batch_size: int = Field(default=16, ge=1)
    warm_up: float = Field(default=0.06, ge=0, le=1)
    weight_decay: float = Field(default=0.01, ge=0)
    dropout: float = Field(default=0.0, ge=0, lt=1)
    seed: int = Field(default=0, ge=0, lt=2**31)
    # An encoder or cross-encoder to go on from, by name or folder. Its base replaces `base`.
    start: str | None = None

    # The rest steers cross-encoders alone.
    tune: Literal["adapter", "everything"] = "adapter"
    # The layers below these get no adapter. 0 stands for all.
    top_layers: int = Field(default=0, ge=0)
    loss: Literal["cross-entropy", "regression"] = "cross-entropy"
    # Non-matches count only among an argument's closest key points, as after pruning. 0: all do.
    closest: int = Field(default=2, ge=0)
    undecided: Literal["soft", "skip"] = "soft"
    # The share of arguments that also get a key point from the other side, or from another topic.
    foils: float = Field(default=0.15, ge=0, le=1)
    with_topic: bool = False
    match_copies: int = Field(default=1, ge=1)
    # Without this no topic is held out, and the model's own output is the score.
    calibrate: bool = True


RECIPES = {
    "own": Recipe(
        start="roberta", epochs=3, learning_rate=1e-4, closest=0, foils=0.0, with_topic=True
    ),
    "encoder": Recipe(kind="encoder", base=_SMALL, epochs=3, learning_rate=5e-5, batch_size=24),
    "roberta": Recipe(learning_rate=2.5e-4, with_topic=True),
    "large": Recipe(
        base="FacebookAI/roberta-large-mnli", learning_rate=2.5e-4, top_layers=12, with_topic=True
    ),
    "stance": Recipe(
        kind="stance", base="cross-encoder/nli-deberta-v3-xsmall", learning_rate=5e-4, batch_size=32
    ),
    "quality": Recipe(kind="quality", base=_SMALL, learning_rate=1e-3, batch_size=32),
}


def load_recipe(name: str, changes: dict[str, Any]) -> Recipe:
    """The recipe called `name`, or in the TOML file `name`, with `changes` over it."""
    if name not in RECIPES and not Path(name).is_file():
        raise InputError(f"No recipe {name!r}. Name a TOML file, or one of: {', '.join(RECIPES)}.")
    values = RECIPES[name].model_dump() if name in RECIPES else read_toml(Path(name))
    try:
        recipe = Recipe.model_validate(values | changes)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"Bad setting {first['loc'][0]} = {first['input']!r} for {name}: {first['msg']}. "
            f"The settings are: {', '.join(Recipe.model_fields)}."
        ) from None
    if recipe.start and "base" in changes:
        raise InputError(f"{name} goes on from {recipe.start}. Drop --base, or train `roberta`.")
    return recipe
