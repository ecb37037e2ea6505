"""How well generated key points group the arguments, against the experts' key points."""

import pandas as pd


def grouping_scores(pairs: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """F1, coverage and repeats for each topic and stance.

    `pairs` holds the labels and `matches` a run's accepted `arg_id, key_point_id, score`. Only
    arguments with exactly one expert key point count.
    """
    single = pairs[pairs["label"] == 1].drop_duplicates("arg_id", keep=False)
    ordered = matches.sort_values(["score", "key_point_id"], ascending=[False, True])
    best = ordered.drop_duplicates("arg_id").set_index("arg_id")["key_point_id"]
    table = single.assign(expert=single["key_point_id"], found=single["arg_id"].map(best))
    return pd.DataFrame(
        [
            {"topic": topic, "stance": stance, "f1": _b_cubed(rows), **_standing(rows)}
            for (topic, stance), rows in table.groupby(["topic", "stance"])
        ]
    )


def _b_cubed(rows: pd.DataFrame) -> float:
    # An argument without a match stands alone, in a group of one.
    both = rows.groupby(["found", "expert"])["arg_id"].transform("size").fillna(1)
    precision = (both / rows["found"].map(rows["found"].value_counts()).fillna(1)).mean()
    recall = (both / rows["expert"].map(rows["expert"].value_counts())).mean()
    return float(2 * precision * recall / (precision + recall))


def _standing(rows: pd.DataFrame) -> dict[str, float]:
    stood_for = []
    for _, members in rows.groupby("found"):
        votes = members["expert"].value_counts()
        if votes.iloc[0] >= 2 and 2 * votes.iloc[0] > len(members):
            stood_for.append(votes.index[0])
    experts = int((rows["expert"].value_counts() >= 2).sum())
    return {
        "coverage": len(set(stood_for)) / experts if experts else float("nan"),
        "repeats": 1 - len(set(stood_for)) / len(stood_for) if stood_for else 0.0,
    }
