"""The models that score and write warrants, named but not loaded."""

from typing import NamedTuple

from kpa_spark.config import Settings
from kpa_spark.models.folder import WORD_ENCODERS, ModelFolder, open_model


class WarrantModels(NamedTuple):
    """Those that find a summary's warrants."""

    ranker: ModelFolder
    checker: ModelFolder | None
    writer: ModelFolder | None

    @property
    def folders(self) -> list[ModelFolder]:
        return [model for model in self if model]


def warrant_models(settings: Settings) -> WarrantModels:
    own = settings.warrants
    return WarrantModels(
        open_scorer(own.warrant_model),
        None if own.warrant_checker == "none" else open_scorer(own.warrant_checker),
        open_model(own.warrant_writer, "warrant-writer") if settings.writes_warrants else None,
    )


def open_scorer(name: str) -> ModelFolder:
    """The scorer that `--model` names: secovarc, roberta or a folder."""
    shipped = "warrant_roberta" if name == "roberta" else name
    return open_model(shipped, "secovarc", "warrant-cross-encoder")


def describe_scorer(folder: ModelFolder) -> str:
    """Its name, its encoder, and how often it chose the right one of two warrants when trained."""
    name = "SECOVARC" if folder.kind == "secovarc" else "cross-encoder"
    measured = folder.spec.get("accuracy", {})
    accuracy = ", ".join(f"{share:.0%} on {data}" for data, share in measured.items())
    encoder = WORD_ENCODERS.get(folder.base, folder.base)
    return f"{name} on {encoder}; accuracy {accuracy or 'not measured'}"


def premise(reason: str, warrant: str) -> str:
    """What a cross-encoder reads before the claim, which it should entail."""
    return f"{reason.rstrip('. ')}. And {warrant.rstrip('. ')}."
