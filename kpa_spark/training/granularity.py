"""Fit how selection clusters, by summarising held-out groups and comparing with their coders."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kpa_spark.config import EVEN, Selection
from kpa_spark.evaluation.coded import summary_figures
from kpa_spark.matching.blend import Blend, runner_up
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.roles import OPPOSING, POINT, Roles
from kpa_spark.models.vectors import point_vector
from kpa_spark.schema import GROUP
from kpa_spark.selection.choose import least_points
from kpa_spark.selection.clusters import Granularity, Sample, cluster, examples_of

_COSINES = (0.25, 0.3, 0.35, 0.4, 0.45, 0.55)
_SAMES = (0.55, 0.6, 0.65, 0.75)
_SUPPORTS = (0.1, 0.2, 0.3, 0.45)
_REACHES = (0.7, 0.8, 0.9)
# What a granularity means: so many key points, for each one of the normal granularity.
_COARSE, _FINE = 0.6, 1.4
# A few dozen held-out groups cannot tell two figures of summary F1 apart that are this close.
_NOISE = 0.01


class CodedGroup(NamedTuple):
    source: int
    topic: str
    sample: Sample
    points: pd.DataFrame
    # Whether each sentence (row) makes each key point (column).
    makes: np.ndarray

    def by_argument(self, grid: np.ndarray) -> np.ndarray:
        owners, arg_ids = pd.factorize(self.sample.arg_ids)
        joined = np.zeros((len(arg_ids), grid.shape[1]), dtype=bool)
        np.logical_or.at(joined, owners, grid)
        return joined


def coded_groups(pairs: pd.DataFrame, encoder: Encoder) -> Iterator[CodedGroup]:
    for (source, topic, _), rows in pairs.groupby(["source", *GROUP]):
        makes = (rows["label"] > 0.5).groupby([rows[n] for n in ("arg_id", "text", "key_point")])
        grid = makes.any().unstack(fill_value=False)
        arg_ids, texts = (grid.index.get_level_values(at) for at in range(2))
        vectors = encoder.embed_within(str(topic), list(texts))
        sample = Sample(list(texts), vectors, np.ones(len(texts)), arg_ids.to_numpy())
        points = rows.drop_duplicates("key_point").set_index("key_point").loc[grid.columns]
        if grid.any(axis=None):
            yield CodedGroup(source, str(topic), sample, points.reset_index(), grid.to_numpy())


def fit_granularities(
    groups: list[CodedGroup], roles: Roles, blend: Blend, floor: float
) -> dict[str, Any]:
    """`granularities` and `reach`, for `model.json`. `blend` is on the scale of scores."""
    keys = ["reach", "granularity"]
    tried = pd.DataFrame(row for group in groups for row in _trials(group, roles, blend, floor))
    means = tried.groupby([*keys, "source"], sort=False).mean().groupby(keys, sort=False).mean()
    means = means.sort_values("summary_f1", ascending=False, kind="stable").reset_index()
    # Of the settings that are as good as the best, that with the shortest and surest summaries.
    good = means[means["summary_f1"] >= means["summary_f1"][0] - _NOISE]
    shortest = good["granularity"][good["points_per_true_point"].idxmin()]
    normal = good["precision"][good["granularity"] == shortest].idxmax()
    reach = means["reach"][normal]
    ranked = means[means["reach"] == reach]
    size = ranked["points_per_true_point"] / ranked["points_per_true_point"][normal]
    best = {
        "coarse": (size <= max(_COARSE, size.min())).idxmax(),
        "normal": normal,
        "fine": (size >= min(_FINE, size.max())).idxmax(),
    }
    granularities = {name: asdict(ranked["granularity"][at]) for name, at in best.items()}
    return {"granularities": granularities, "reach": float(reach)}


def _trials(
    group: CodedGroup, roles: Roles, blend: Blend, floor: float
) -> Iterator[dict[str, Any]]:
    """Selection and matching as in a run, but a cluster's most central sentence is its wording."""
    everything, least = group.sample.vectors, least_points(Selection())
    found, point = roles.of(everything), roles.point(everything)
    sample, true = group.sample.part(np.flatnonzero(found == POINT)), group.by_argument(group.makes)
    for cosine, same in product(_COSINES, _SAMES):
        joined = Granularity(cosine, same, 0)
        clusters = cluster(sample, np.arange(len(sample.sentences)), joined)
        clusters = clusters[:least] + [own for own in clusters[least:] if sample.writers(own) > 1]
        examples = [sample.vectors[examples_of(own, sample)] for own in clusters]
        vectors = [point_vector(own[0], own, 1) for own in examples]
        cosines = everything @ np.reshape(vectors, (-1, everything.shape[1])).T
        for support, reach in product(_SUPPORTS, _REACHES):
            granularity = replace(joined, support=support)
            kept = [
                at
                for at, own in enumerate(clusters)
                if at < least or granularity.supports(own, sample)
            ]
            own = reach * cosines[:, kept]
            scores = blend.probability(
                {"cosine": own, "runner_up": runner_up(own, floor), "point": point, "denial": 0}
            )
            made = group.by_argument((scores >= EVEN) & (found != OPPOSING)[:, None])
            yield {
                "source": group.source,
                "granularity": granularity,
                "reach": reach,
            } | summary_figures(true, made)
