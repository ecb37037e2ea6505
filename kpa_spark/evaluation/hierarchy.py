"""Nesting measured as Cattan et al. (2023) do on ThinkP: over ordered pairs of key points."""

from collections.abc import Iterable, Sequence

from kpa_spark.schema import ancestors

Relations = set[tuple[int, int]]


def labelled_relations(
    clusters: Sequence[Sequence[int]], edges: Iterable[Sequence[int]]
) -> Relations:
    """(specific, general) for key points in one cluster, or with the second's cluster above."""
    parents: dict[int, int | None] = dict.fromkeys(range(len(clusters)))
    parents |= {child: parent for parent, child in edges}
    return {
        (specific, general)
        for cluster, above in ancestors(parents).items()
        for other in [cluster, *above]
        for specific in clusters[cluster]
        for general in clusters[other]
        if specific != general
    }


def found_relations(parents: Sequence[int | None]) -> Relations:
    lineages = ancestors(dict(enumerate(parents)))
    return {(point, general) for point, above in lineages.items() for general in above}


def relation_scores(found: Sequence[Relations], labelled: Sequence[Relations]) -> dict[str, float]:
    """Precision, recall and F1 over the relations of all hierarchies together."""
    right = sum(len(ours & theirs) for ours, theirs in zip(found, labelled, strict=True))
    claimed, wanted = sum(map(len, found)), sum(map(len, labelled))
    return {
        "precision": right / max(1, claimed),
        "recall": right / max(1, wanted),
        "f1": 2 * right / max(1, claimed + wanted),
    }
