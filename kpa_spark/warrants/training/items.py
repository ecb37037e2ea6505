"""The items that the warrant models learn from, as tables of choices (see `accuracy.py`).

An item's *twin* has the opposite claim and the other warrant as the right one. A model that learns
from both gains nothing by cues in the warrants alone.
"""

import random

import pandas as pd
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from kpa_spark.training import written

# What an item has in common with its twin.
TWINS = ["reason", "warrant0", "warrant1"]


def written_items() -> pd.DataFrame:
    """Model-written items in the style of key points, each with its twin."""
    rows = written.table("warrants").rename(columns={"warrant": "warrant0", "contrary": "warrant1"})
    both = [rows.assign(label=0), rows.assign(claim=rows["opposite"], label=1)]
    return pd.concat(both, ignore_index=True).drop(columns="opposite")


def decoy_items(seed: int) -> pd.DataFrame:
    """Each model-written warrant against a text that is no link at all.

    ARCT only asks which way a warrant points. A summary's candidates also fail by being beside the
    point, or by saying the reason or the claim again.
    """
    rows, rng = written_items().query("label == 0"), random.Random(seed)

    def decoy(row: pd.Series) -> str:
        others = rows[rows["reason"] != row["reason"]]
        near = list(others["warrant0"][others["debate"] == row["debate"]])
        kinds = [[row["reason"]], [row["claim"]], near, near, list(others["warrant0"])]
        return rng.choice(rng.choice(kinds))

    return rows.assign(warrant1=rows.apply(decoy, axis=1))


def other_pairings(choices: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    """Items without a true label: one's two warrants, with another's claim and reason."""
    mixed = choices.sample(frac=1, random_state=seed).reset_index(drop=True)
    others = mixed.groupby("debate")[["claim", "reason"]].shift()
    is_new = others["reason"].notna() & (others["reason"] != mixed["reason"])
    return mixed.assign(**others)[is_new].head(count)


def choice_loss(logits: torch.Tensor, choices: pd.DataFrame) -> torch.Tensor:
    """For the logits of their `triples`. Each learns its label, and their gap the choice."""
    (first, second), label = logits.chunk(2), logits.new_tensor(list(choices["label"]))
    return binary_cross_entropy_with_logits(
        torch.cat([second - first, first, second]), torch.cat([label, 1 - label, label])
    )


def right_warrants(choices: pd.DataFrame) -> pd.Series:
    return choices["warrant1"].where(choices["label"] == 1, choices["warrant0"])


def some_items(choices: pd.DataFrame, most: int, seed: int) -> pd.DataFrame:
    """About `most` rows, with no item parted from its twin. 0 stands for all."""
    if not 0 < most < len(choices):
        return choices
    drawn = choices[TWINS].drop_duplicates().sample(frac=most / len(choices), random_state=seed)
    return choices.merge(drawn)


def batches(
    choices: pd.DataFrame, size: int, like_lengths: bool, rng: random.Random
) -> list[pd.DataFrame]:
    """One epoch. An item lies beside its twin."""
    twins = list(choices.groupby(TWINS).indices.values())
    rng.shuffle(twins)
    if like_lengths:
        lengths = choices[["claim", "reason", "warrant0"]].map(len).sum(axis=1).to_numpy()
        twins.sort(key=lambda rows: lengths[rows].max() // 10)
    steps: list[list[int]] = [[]]
    for rows in twins:
        if len(steps[-1]) >= size:
            steps.append([])
        steps[-1] += list(rows)
    return [choices.iloc[rows] for rows in rng.sample(steps, len(steps))]
