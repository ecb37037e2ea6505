import json

import pandas as pd
import pytest
from conftest import EXAMPLES, read_csv, write_csv
from safetensors.numpy import load_file

from kpa_spark.models.folder import open_model
from kpa_spark.models.matcher import open_matcher
from kpa_spark.stages.worker import Worker
from kpa_spark.text.tokens import overlap, stems
from kpa_spark.training.argq import ARGKP_DEV_TOPICS, trainable

SMALL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A few of the example's arguments, labelled by a rule that a model can pick up."""
    folder = tmp_path_factory.mktemp("labelled")
    arguments, points = (
        read_csv(EXAMPLES / "arguments.csv")[::4],
        read_csv(EXAMPLES / "key_points.csv"),
    )
    labels = [
        {
            "arg_id": argument["arg_id"],
            "key_point_id": point["key_point_id"],
            "label": int(overlap(stems(argument["argument"]), stems(point["key_point"])) > 0.2),
        }
        for argument in arguments
        for point in points
        if (argument["topic"], argument["stance"]) == (point["topic"], point["stance"])
    ]
    for name, rows in (("arguments", arguments), ("key_points", points), ("labels", labels[1:])):
        write_csv(folder / f"{name}_train.csv", rows)
    return folder


def test_trained_matchers_are_small_and_can_be_used(kpa, labelled, tmp_path):
    encoder, cross, out = tmp_path / "encoder", tmp_path / "cross", tmp_path / "run"
    assert kpa("train", "encoder", "--data", labelled, "--out", encoder, "--epochs", 1)[0] == 0
    flags = ["--data", labelled, "--out", cross, "--encoder", encoder, "--base", SMALL]
    assert kpa("train", "roberta", *flags)[0] == 0

    assert not any("embeddings" in name for name in load_file(encoder / "weights.safetensors"))
    matcher = open_matcher(str(cross))
    assert matcher.encoder.fingerprint == open_model(str(encoder), "encoder").fingerprint
    assert len(matcher.cross_encoder.spec["calibrated_on"]) == 1

    arguments, points = labelled / "arguments_train.csv", labelled / "key_points_train.csv"
    assert kpa("match", arguments, "--key-points", points, "--out", out, "--matcher", cross)[0] == 0
    status, printed, _ = kpa(
        "evaluate", "matching", out, "--data", labelled, "--split", "train", "--json"
    )
    assert status == 0
    assert json.loads(printed)["original_relaxed"] > 0.6
    status, printed, _ = kpa("evaluate", "grouping", out, "--data", labelled, "--split", "train")
    assert status == 0
    assert printed.split()[::2] == ["f1", "coverage", "repeats"]


@pytest.mark.parametrize("kind", ["quality", "stance"])
def test_a_saved_adapter_keeps_what_it_learned(kpa, tmp_path, kind):
    texts = {"Apples are red": 1, "Trains are late": 0, "Rain is wet": 1, "Dogs bark": 0}
    rows = [
        {
            "argument": text,
            "topic": "Tea",
            "set": split,
            "MACE-P": label,
            "stance_WA": 2 * label - 1,
        }
        for text, label in texts.items()
        for split in ("train", "test")
    ]
    data, out = write_csv(tmp_path / "argq.csv", rows), tmp_path / "model"
    assert (
        kpa("train", kind, "--data", data, "--out", out, "--epochs", 20, "--learning-rate", 2e-3)[0]
        == 0
    )

    second = ["Tea" if kind == "stance" else ""] * len(texts)
    logits = Worker().cross_encoder(open_model(str(out), kind)).score(list(texts), second)
    assert list(logits > 0) == list(texts.values())
    status, printed, _ = kpa("evaluate", kind, "--data", data, "--model", out, "--json")
    assert status == 0
    assert min(json.loads(printed).values()) > 0.9


def test_test_topics_and_argkp_dev_are_never_trained_on():
    topics = ["free", "measured", ARGKP_DEV_TOPICS[0]]
    argq = pd.DataFrame({"topic": topics, "split": ["dev", "test", "train"], "text": ""})
    assert list(trainable(argq)["topic"]) == ["free"]


def test_the_excluded_topics_are_argkp_dev(data):
    topics = {row["topic"] for row in read_csv(data / "argkp2021" / "arguments_dev.csv")}
    assert topics == set(ARGKP_DEV_TOPICS)


def test_training_never_writes_over_a_folder(kpa, labelled):
    status, _, err = kpa("train", "encoder", "--data", labelled, "--out", labelled)
    assert status == 2
    assert "not an empty folder" in err
