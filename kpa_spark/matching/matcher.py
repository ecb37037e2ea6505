"""The models of a run, named but not loaded, with the numbers that were fitted for them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kpa_spark.config import Matching, Overlap, Settings
from kpa_spark.errors import InputError
from kpa_spark.matching import format1
from kpa_spark.matching.blend import Blend, log_odds, rivals
from kpa_spark.matching.wordnet import find_wordnet
from kpa_spark.models.folder import ModelFolder, open_model
from kpa_spark.models.roles import Roles
from kpa_spark.selection.clusters import Grain

PROFILES = {"fast": "encoder", "balanced": "roberta", "best": "large"}
BASELINES = ("random", "overlap")
# A longer topic is a text of its own, which would drown the key point.
_LONGEST_TOPIC = 200


@dataclass(frozen=True)
class Matcher:
    encoder: ModelFolder
    roles: Roles
    # Ranks a sentence's key points. Beyond the best, one with a chance under `hopeless` is dropped.
    pruning: Blend
    hopeless: float
    # How selection clusters at each granularity, and how far a key point with examples reaches.
    grains: dict[str, Grain]
    reach: float
    # The least rival. An encoder of format 1 stores none.
    floor: float | None
    # The encoder's own score, and the final one. A `baseline` has no blend.
    cheap: Blend
    blend: Blend | None
    cross_encoder: ModelFolder | None = None
    # The cross-encoder's blend for two texts alone, with no other key point to be a rival.
    unrivalled: Blend | None = None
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

    def rivals(self, cosines: np.ndarray, sided: bool) -> np.ndarray:
        return format1.rivals(cosines, sided) if self.floor is None else rivals(cosines, self.floor)

    def prompt(self, key_point: str, topic: str, sided: bool) -> str:
        """The key point as the cross-encoder reads it."""
        reads = self.reads_topic and (sided or not self._is_format_1)
        return prompt(key_point, topic) if reads else key_point

    def in_doubt(self, pairs: Any, settings: Matching) -> Any:
        """Whether the cross-encoder is to read each pair. For pandas and Spark alike."""
        cheap = self.cheap.logit(pairs)
        above = cheap - log_odds(settings.least_score)
        if not settings.cascade:
            return above > -math.inf
        if self._is_format_1:
            return format1.in_doubt(pairs, cheap, above)
        return within(self.band, above, pairs)

    @property
    def _is_format_1(self) -> bool:
        return self.cross_encoder is not None and not self.cross_encoder.fitted


def within(band: tuple[float, float], above: Any, pairs: Any) -> Any:
    """The encoder is never sure of a match in which one text may deny the other."""
    return (band[0] <= above) & ((above <= band[1]) | (pairs["denial"] > 0))


def prompt(key_point: str, topic: str) -> str:
    return f"{topic}: {key_point}" if 0 < len(topic) <= _LONGEST_TOPIC else key_point


def encoder_matcher(encoder: ModelFolder) -> Matcher:
    spec, cheap = format1.UNSTORED | encoder.spec, encoder.scoring()
    return Matcher(
        encoder,
        Roles.load(encoder),
        encoder.blend("pruning"),
        spec["hopeless"],
        {name: Grain(**values) for name, values in spec["grains"].items()},
        spec["reach"],
        spec.get("floor"),
        cheap,
        cheap,
    )


def open_matcher(name: str) -> Matcher:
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
        blend=folder.scoring(),
        cross_encoder=folder,
        unrivalled=folder.blend("unrivalled")
        if "unrivalled" in folder.spec
        else format1.without_rival(folder.blend()),
        band=tuple(folder.spec.get("band", matcher.band)),
        reads_topic=folder.spec.get("recipe", {}).get("with_topic", False),
    )


def choose_matcher(settings: Settings) -> tuple[Matcher, Settings]:
    """The matcher, and the settings with what depends on it filled in."""
    matcher = open_matcher(settings.matching.matcher or PROFILES[settings.profile])
    if matcher.baseline != "overlap" and settings.overlap != Overlap():
        raise InputError("The overlap settings steer --matcher overlap alone. Pass that too.")
    if settings.overlap.synonyms or settings.overlap.antonyms:
        find_wordnet(settings.overlap.wordnet)
    return matcher, settings.resolved(matcher.stands_alone)
