"""The models of a run, named but not loaded."""

from dataclasses import dataclass

from kpa_spark.models.blend import Blend
from kpa_spark.models.folder import ModelFolder, open_model

PROFILES = {"fast": "encoder", "balanced": "roberta"}


@dataclass(frozen=True)
class Matcher:
    """`pruning` ranks a sentence's key points; `blend` gives the final score."""

    encoder: ModelFolder
    pruning: Blend
    cross_encoder: ModelFolder | None
    blend: Blend

    @property
    def folders(self) -> list[ModelFolder]:
        return [self.encoder, self.cross_encoder] if self.cross_encoder else [self.encoder]


def open_matcher(name: str) -> Matcher:
    folder = open_model(name, "encoder", "cross-encoder")
    if folder.kind == "encoder":
        return Matcher(folder, folder.blend("pruning"), None, folder.blend())
    own = folder.path / "encoder"
    encoder = open_model(str(own) if own.is_dir() else "encoder", "encoder")
    return Matcher(encoder, encoder.blend("pruning"), folder, folder.blend())
