"""The numbers that turn a model's outputs into matches, fitted on held-out groups.

Each data set weighs the same, and within it each group, so that no large set decides alone.
"""

from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from kpa_spark.config import EVEN, Matching
from kpa_spark.errors import InputError
from kpa_spark.matching.blend import Blend, log_odds, runner_up
from kpa_spark.matching.cascade import within
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.roles import OPPOSING, Roles
from kpa_spark.models.runtime.device import Device
from kpa_spark.schema import GROUP
from kpa_spark.training import augment
from kpa_spark.training.granularity import coded_groups, fit_granularities
from kpa_spark.training.pairs import (
    UNDECIDED,
    RunnerUp,
    among_top,
    encoder_signals,
    with_runner_up,
    with_signals,
)

# With fewer pairs, an earlier blend is only shifted and scaled.
_ENOUGH_FOR_WEIGHTS = 1000
# Pruning may lose this share of the matches that are among a sentence's top key points.
_PRUNING_LOSS = 0.02
_BAND_ENDS, _SHARPNESS = [step / 10 for step in range(1, 31)], 3
# A cross-encoder is slow, so it is calibrated on so many arguments of each group.
_ARGUMENTS_READ = 60
# The share of a group's key points in its partial codebook.
_PARTIAL = 0.6
_FLOORS = (0.2, 0.3, 0.4, 0.45, 0.5)
_SIGNALS = ["cosine", "runner_up", "point", "denial"]


def calibrate_encoder(held_out: pd.DataFrame, encoder: Encoder, roles: Roles) -> dict[str, Any]:
    """The entries of an encoder's `model.json`."""
    pairs = encoder_signals(_with_negations(held_out), encoder, roles)
    coded = pairs[~pairs["made"]]
    pruning = fit_blend(coded, ["cosine", "overlap"])
    prune_below = _prune_below(coded, pruning)
    pairs["kept"] = _kept(pairs, pruning, prune_below)

    def fitted(floor: float) -> tuple[float, float, Blend, pd.DataFrame]:
        counted, alone = _codebooks(pairs, lambda cosines, _: runner_up(cosines, floor))
        both = pd.concat([counted, alone], ignore_index=True)
        blend = fit_blend(both, _SIGNALS)
        return _log_loss(both, blend), floor, blend, counted

    _, floor, blend, counted = min(map(fitted, _FLOORS))
    scoring, groups = _scoring(counted, blend), list(coded_groups(held_out, encoder))
    granularities = fit_granularities(groups, roles, blend.centred(scoring["threshold"]), floor)
    return {
        "pruning": asdict(pruning),
        "prune_below": prune_below,
        "floor": floor,
        **granularities,
        **scoring,
    }


def to_calibrate_on(held_out: pd.DataFrame, matcher: Matcher, device: Device) -> pd.DataFrame:
    """Some of each group's pairs. A cross-encoder is to give a `logit` to those that are `kept`."""
    arguments = held_out.drop_duplicates("arg_id").sample(frac=1, random_state=0)
    drawn = arguments.groupby(GROUP).head(_ARGUMENTS_READ)["arg_id"]
    pairs = with_signals(_with_negations(held_out[held_out["arg_id"].isin(drawn)]), matcher, device)
    return pairs.assign(kept=_kept(pairs, matcher.pruning, matcher.prune_below))


def calibrate_cross_encoder(
    pairs: pd.DataFrame, matcher: Matcher, pairs_read: float, earlier: Blend | None = None
) -> dict[str, Any]:
    """The entries of a cross-encoder's `model.json`. `matcher` is its encoder's."""
    counted, alone = _codebooks(pairs, matcher.runner_up)
    read = pd.concat([counted, alone], ignore_index=True).query("kept")
    blend = fit_blend(read, [*_SIGNALS, "logit"], earlier)
    pairwise = fit_blend(alone.query("kept"), ["cosine", "denial", "logit"])
    scoring = _scoring(counted, blend)
    whole = counted[counted["source"].isin(pairs["source"])]
    band = _band(whole, matcher.cheap, blend.centred(scoring["threshold"]), pairs_read)
    return {"pairwise": asdict(pairwise), "band": band, **scoring}


def _with_negations(pairs: pd.DataFrame) -> pd.DataFrame:
    """With `made` pairs, from which a blend learns what a denial means."""
    made = augment.negations(pairs, seed=0).assign(made=True, source=-1)
    return pd.concat([pairs.assign(made=False), made], ignore_index=True)


def _codebooks(pairs: pd.DataFrame, runner_up: RunnerUp) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The groups with all and with some of their key points, and each pair as if it were alone.

    Coders' key points cover nearly all that is said. Those of a user or of a short summary do not,
    and then a sentence's closest key point is less often its own. Each way counts as a data set.
    """
    coded, sources = pairs[~pairs["made"]], pairs["source"].max() + 2
    points = coded.drop_duplicates([*GROUP, "key_point_id"]).groupby(GROUP)
    drawn = points.sample(frac=_PARTIAL, random_state=0)[[*GROUP, "key_point_id"]]
    partial = coded.merge(drawn).assign(source=lambda rows: rows["source"] + sources)
    counted = pd.concat(
        [with_runner_up(part, runner_up) for part in (coded, partial)], ignore_index=True
    )
    least = [runner_up(np.ones((1, 1)), sided).item() for sided in (False, True)]
    alone = np.where(pairs["stance"] == "", *least)
    return counted, pairs.assign(source=pairs["source"] + 2 * sources, runner_up=alone)


def _log_loss(pairs: pd.DataFrame, blend: Blend) -> float:
    logits, target = blend.logit(pairs), pairs["label"].fillna(UNDECIDED)
    losses = np.logaddexp(0, logits) - target * logits
    return float(losses @ weights(pairs, pd.Series(1, pairs.index)))


def weights(pairs: pd.DataFrame, per_group: pd.Series) -> pd.Series:
    """Each pair's weight, such that `per_group`, summed with it, gives each group its part of 1."""
    keys = [pairs[name] for name in ("source", *GROUP)]
    groups = pairs.drop_duplicates(["source", *GROUP])["source"].value_counts()
    totals = per_group.groupby(keys).transform("sum").clip(lower=1)
    return 1 / (totals * pairs["source"].map(groups) * len(groups))


def fit_blend(pairs: pd.DataFrame, signals: list[str], earlier: Blend | None = None) -> Blend:
    """Logistic regression. Overlap is dropped where it comes out against a match, as noise."""
    if earlier and len(pairs) < _ENOUGH_FOR_WEIGHTS:
        shift = fit_blend(pairs.assign(earlier=earlier.logit(pairs)), ["earlier"])
        scale = shift.weights["earlier"]
        scaled = {name: round(scale * weight, 4) for name, weight in earlier.weights.items()}
        return Blend(round(shift.bias + scale * earlier.bias, 4), scaled)
    target = pairs["label"].fillna(UNDECIDED).to_numpy()
    weight = len(pairs) * weights(pairs, pd.Series(1, pairs.index)).to_numpy()
    # A signal that never varies, as `point` without roles, would only take part of the bias.
    signals = [name for name in signals if pairs[name].nunique() > 1]
    if target.min() == target.max() and target[0] in (0, 1):
        raise InputError("The held-out pairs are all matches, or none is. Label more of both.")
    # Each row counts once as a match and once as none, weighted, which fits a soft target.
    fitted = LogisticRegression(C=10).fit(
        np.tile(pairs[signals].to_numpy(), (2, 1)),
        np.repeat([1, 0], len(pairs)),
        sample_weight=np.concatenate([weight * target, weight * (1 - target)]),
    )
    found = {name: round(float(w), 4) for name, w in zip(signals, fitted.coef_[0], strict=True)}
    if found.get("overlap", 0) < 0:
        return fit_blend(pairs, [name for name in signals if name != "overlap"])
    return Blend(round(float(fitted.intercept_[0]), 4), found)


def by_argument(pairs: pd.DataFrame) -> pd.DataFrame:
    """The decided pairs of an argument and a key point, with the best `score` of its sentences."""
    keys = ["source", *GROUP, "arg_id", "key_point_id"]
    best = pairs.fillna({"label": 0.5}).groupby(keys)[["score", "label"]].max().reset_index()
    decided = best[best["label"] != 0.5]
    return decided.assign(label=decided["label"].round())


def fit_threshold(pairs: pd.DataFrame) -> float:
    """The least `score` at which as many matches are found as there are, in the mean group."""
    table = by_argument(pairs).sort_values("score", ascending=False)
    weight = weights(table, table["label"])
    enough = np.searchsorted(weight.cumsum(), (weight * table["label"]).sum())
    return round(float(np.clip(table["score"].iloc[min(enough, len(table) - 1)], 0.05, 0.95)), 4)


def _prune_below(pairs: pd.DataFrame, pruning: Blend) -> float:
    """The chance under which a sentence's further key points hold next to none of the matches."""
    further = among_top(pairs, pruning, Matching().top_k) & ~among_top(pairs, pruning, 1)
    chances = np.sort(pruning.probability(pairs[further & (pairs["label"] > 0.5)]))
    lost = int(_PRUNING_LOSS * (pairs["label"] > 0.5).sum())
    return round(float(chances[lost]), 4) if lost < len(chances) else 0.01


def _kept(pairs: pd.DataFrame, pruning: Blend, prune_below: float) -> pd.Series:
    """Whether a run's pruning keeps each pair."""
    likely = among_top(pairs, pruning, 1) | (pruning.probability(pairs) >= prune_below)
    return likely & among_top(pairs, pruning, Matching().top_k) & (pairs["found_role"] != OPPOSING)


def _scoring(pairs: pd.DataFrame, blend: Blend) -> dict[str, Any]:
    scores = np.where(pairs["kept"], blend.probability(pairs), 0)
    return {
        "blend": asdict(blend),
        "threshold": fit_threshold(pairs.assign(score=scores)),
        "calibrated_on": sorted(set(pairs["topic"])),
    }


def _band(pairs: pd.DataFrame, cheap: Blend, final: Blend, pairs_read: float) -> list[float]:
    """The band in which reading overturns most decisions each way, so that counts stay unbiased."""
    sentences = ~pairs.duplicated(["arg_id", "text"])
    kept, weight = pairs[pairs["kept"]], weights(pairs, sentences)[pairs["kept"]]
    above = cheap.logit(kept) - log_odds(EVEN)
    # Softly, so that the few overturned pairs at the band's ends do not decide it.
    accepted = expit(_SHARPNESS * (final.logit(kept) - log_odds(EVEN)))
    added, removed = weight * (above < 0) * accepted, weight * (above >= 0) * (1 - accepted)
    read = {
        (-low, high): within((-low, high), above, kept)
        for low, high in product(_BAND_ENDS, repeat=2)
    }
    fitting = [band for band in read if weight[read[band]].sum() <= pairs_read] or [
        next(iter(read))
    ]
    return list(
        max(fitting, key=lambda band: min(added[read[band]].sum(), removed[read[band]].sum()))
    )
