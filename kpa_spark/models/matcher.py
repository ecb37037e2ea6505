"""The models of a run, named but not loaded."""

from dataclasses import dataclass

from kpa_spark.config import Overlap, Settings
from kpa_spark.errors import InputError
from kpa_spark.models.blend import Blend
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.text.wordnet import find_wordnet

PROFILES = {"fast": "encoder", "balanced": "roberta", "best": "large"}
BASELINES = ("random", "overlap")
_LONGEST_TOPIC = 200


@dataclass(frozen=True)
class Matcher:
    """`pruning` ranks a sentence's key points; `blend` or else `baseline` gives the final score."""

    encoder: ModelFolder
    pruning: Blend
    cross_encoder: ModelFolder | None
    blend: Blend | None
    baseline: str | None = None
    reads_topic: bool = False

    @property
    def folders(self) -> list[ModelFolder]:
        return [self.encoder, self.cross_encoder] if self.cross_encoder else [self.encoder]

    @property
    def stands_alone(self) -> bool:
        """Whether its scores owe nothing to the encoder, as those of the paper's systems."""
        return self.blend is None or "cosine" not in self.blend.weights


def prompt(key_point: str, topic: str, sided: bool) -> str:
    """A key point as a model with the topic as extra input reads it. It knows short claims only."""
    return f"{topic}: {key_point}" if sided and 0 < len(topic) <= _LONGEST_TOPIC else key_point


def open_matcher(name: str) -> Matcher:
    folder = open_model("encoder" if name in BASELINES else name, "encoder", "cross-encoder")
    if name in BASELINES:
        return Matcher(folder, folder.blend("pruning"), None, None, name)
    if folder.kind == "encoder":
        return Matcher(folder, folder.blend("pruning"), None, folder.blend())
    own = folder.path / "encoder"
    encoder = open_model(str(own) if own.is_dir() else "encoder", "encoder")
    reads_topic = folder.spec.get("recipe", {}).get("with_topic", False)
    return Matcher(encoder, encoder.blend("pruning"), folder, folder.blend(), None, reads_topic)


def choose_matcher(settings: Settings) -> tuple[Matcher, Settings]:
    """The matcher, and the settings with what depends on it filled in."""
    matcher = open_matcher(settings.matching.matcher or PROFILES[settings.profile])
    if matcher.baseline != "overlap" and settings.overlap != Overlap():
        raise InputError("The overlap settings steer --matcher overlap alone. Pass that too.")
    if settings.overlap.synonyms or settings.overlap.antonyms:
        find_wordnet(settings.overlap.wordnet)
    return matcher, settings.resolved(matcher.stands_alone)
