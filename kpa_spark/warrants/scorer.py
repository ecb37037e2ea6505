"""The models that score warrants, named but not loaded."""

from kpa_spark.models.folder import WORD_ENCODERS, ModelFolder, open_model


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
