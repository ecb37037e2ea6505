"""The models of a run, named but not loaded, with the numbers that were fitted for them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kpa_spark.config import EVEN, Overlap, Settings
from kpa_spark.errors import InputError
from kpa_spark.matching import format1
from kpa_spark.matching.blend import Blend, runner_up
from kpa_spark.matching.wordnet import find_wordnet
from kpa_spark.models.folder import SPEC_FILE, ModelFolder, open_model
from kpa_spark.models.roles import Roles

PROFILES = {"fast": "encoder", "balanced": "roberta", "best": "large"}
BASELINES = ("random", "overlap")
# A longer topic is a text of its own, which would drown the key point.
_LONGEST_TOPIC = 200


@dataclass(frozen=True)
class Matcher:
    """An encoder, perhaps a cross-encoder, and how their outputs become scores."""

    encoder: ModelFolder
    roles: Roles
    # Ranks a sentence's key points. All but the best need a chance of `prune_below`.
    pruning: Blend
    prune_below: float
    # How selection clusters at each granularity, and how far a key point with examples reaches.
    granularities: dict[str, dict[str, float]]
    reach: float
    # How key points are grouped into themes where no writer gives them headings.
    themes: dict[str, float]
    # The least runner-up. An encoder of format 1 stores none.
    floor: float | None
    # The encoder's own score, and the final one. A `baseline` has no blend.
    cheap: Blend
    blend: Blend | None
    cross_encoder: ModelFolder | None = None
    # The cross-encoder's blend for two texts alone, with no other key point to compete.
    pairwise: Blend | None = None
    # The chance at which its wrong and missed matches cancel.
    even_chance: float = EVEN
    # The cascade reads a pair whose cheap log odds, less those of the least score, lie within this.
    band: tuple[float, float] = (-math.inf, math.inf)
    reads_topic: bool = False
    baseline: str | None = None

    @property
    def folders(self) -> list[ModelFolder]:
        return [self.encoder, self.cross_encoder] if self.cross_encoder else [self.encoder]

    @property
    def stands_alone(self) -> bool:
        """Whether its scores owe nothing to the encoder, as those of the paper's systems."""
        return self.blend is None or "cosine" not in self.blend.weights

    def runner_up(self, cosines: np.ndarray, sided: bool) -> np.ndarray:
        return (
            format1.runner_up(cosines, sided)
            if self.floor is None
            else runner_up(cosines, self.floor)
        )

    def prompt(self, key_point: str, topic: str, sided: bool) -> str:
        """The key point as the cross-encoder reads it."""
        reads = self.reads_topic and (
            sided or bool(self.cross_encoder and self.cross_encoder.fitted)
        )
        return prompt(key_point, topic) if reads else key_point


def prompt(key_point: str, topic: str) -> str:
    return f"{topic}: {key_point}" if 0 < len(topic) <= _LONGEST_TOPIC else key_point


def stored_blend(folder: ModelFolder, name: str = "blend") -> Blend:
    """One of the blends in a model's `model.json`."""
    try:
        bias, weights = (folder.spec[name][key] for key in ("bias", "weights"))
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder.path / SPEC_FILE} has no {name}. Train it again.") from error
    return Blend(bias, {format1.RENAMED.get(signal, signal): weights[signal] for signal in weights})


def stored_scoring(folder: ModelFolder) -> Blend:
    """Its blend, on the scale that all matchers share: counts are unbiased at `EVEN`."""
    return stored_blend(folder).centred(folder.spec.get("threshold", EVEN))


def encoder_matcher(encoder: ModelFolder) -> Matcher:
    """The matcher of this encoder alone."""
    spec, cheap = format1.UNSTORED | encoder.spec, stored_scoring(encoder)
    return Matcher(
        encoder,
        Roles.load(encoder),
        stored_blend(encoder, "pruning"),
        spec["prune_below"],
        spec["granularities"],
        spec["reach"],
        spec["themes"],
        spec.get("floor"),
        cheap,
        cheap,
    )


def open_matcher(name: str) -> Matcher:
    """A baseline, a shipped model or a folder from `kpa train`."""
    folder = open_model("encoder" if name in BASELINES else name, "encoder", "cross-encoder")
    if name in BASELINES:
        return replace(encoder_matcher(folder), blend=None, baseline=name)
    if folder.kind == "encoder":
        return encoder_matcher(folder)
    # A blend only holds for the encoder that it was fitted with.
    own, shipped = folder.path / "encoder", "encoder" if folder.fitted else format1.ENCODER
    matcher = encoder_matcher(open_model(str(own) if own.is_dir() else shipped, "encoder"))
    return replace(
        matcher,
        blend=stored_scoring(folder),
        cross_encoder=folder,
        pairwise=stored_blend(folder, "pairwise")
        if "pairwise" in folder.spec
        else format1.without_runner_up(stored_blend(folder)),
        even_chance=folder.spec.get("threshold", EVEN),
        band=tuple(folder.spec.get("band", matcher.band)),
        reads_topic=folder.spec.get("recipe", {}).get("with_topic", False),
    )


def choose_matcher(settings: Settings) -> tuple[Matcher, Settings]:
    """The matcher, and the settings with what depends on it filled in."""
    usual = "multilingual" if settings.multilingual else PROFILES[settings.profile]
    matcher = open_matcher(settings.matching.matcher or usual)
    if settings.multilingual and not all(model.is_multilingual for model in matcher.folders):
        raise InputError(
            f"The matcher {settings.matching.matcher} reads only English. With --multilingual, "
            "drop --matcher, or name a model from `kpa train multilingual`."
        )
    if matcher.baseline != "overlap" and settings.overlap != Overlap():
        raise InputError("The overlap settings steer --matcher overlap alone. Pass that too.")
    if settings.overlap.synonyms or settings.overlap.antonyms:
        find_wordnet(settings.overlap.wordnet)
    return matcher, settings.resolved(matcher.stands_alone, matcher.cross_encoder is not None)
