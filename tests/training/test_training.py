import json
import os
import shutil

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLES, read_csv, write_csv
from safetensors.numpy import load_file

from kpa_spark.cli import main
from kpa_spark.inputs.labels import read_labelled_pairs
from kpa_spark.matching.matcher import open_matcher, stored_blend
from kpa_spark.models.folder import open_model
from kpa_spark.models.roles import NO_POINT, POINT
from kpa_spark.prepare.text.tokens import overlap, stems
from kpa_spark.spark.worker import Worker
from kpa_spark.training.argq import ARGKP_DEV_TOPICS, trainable
from kpa_spark.training.calibration import fit_threshold
from kpa_spark.training.checkpoint import Checkpoint
from kpa_spark.training.pairs import off_held_out_topics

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


@pytest.fixture(scope="module")
def flat(spark, labelled):
    pairs = read_labelled_pairs(spark, str(labelled), "train").dropna()
    path = labelled.parent / "flat.csv"
    pairs[["text", "key_point", "topic", "stance", "label"]].to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def small_matcher(flat, tmp_path_factory):
    """With an encoder of its own."""
    encoder, cross = (str(tmp_path_factory.mktemp(name)) for name in ("encoder", "cross"))
    assert main(["train", "encoder", "--data", str(flat), "--out", encoder, "--epochs", "1"]) == 0
    flags = ["--data", str(flat), "--out", cross, "--encoder", encoder, "--base", SMALL]
    assert main(["train", "roberta", *flags]) == 0
    assert open_matcher(cross).encoder.fingerprint == open_model(encoder, "encoder").fingerprint
    return cross


@pytest.mark.slow
def test_trained_matchers_are_small_and_can_be_used(kpa, labelled, small_matcher, tmp_path):
    matcher = open_matcher(small_matcher)
    stored = load_file(matcher.encoder.path / "weights.safetensors")
    assert not any("embeddings" in name for name in stored)
    assert len(matcher.cross_encoder.spec["calibrated_on"]) == 1

    arguments, points = labelled / "arguments_train.csv", labelled / "key_points_train.csv"
    flags = ["--out", tmp_path, "--matcher", small_matcher, "--threshold", 0.6]
    assert kpa("match", arguments, "--key-points", points, *flags)[0] == 0
    measured = [tmp_path, "--data", labelled, "--split", "train"]
    report = json.loads(kpa("evaluate", "matching", *measured, "--json")[1])
    assert report["original_relaxed"] > 0.6
    assert (report["threshold"], len(report["topics"])) == (0.6, 3)
    assert kpa("evaluate", "grouping", *measured)[1].split()[::2] == ["f1", "coverage", "repeats"]


@pytest.mark.slow
def test_own_labels_go_on_from_the_shipped_roberta(kpa, flat, tmp_path):
    flags = ["--epochs", 1, "--learning-rate", 1e-6]
    assert kpa("train", "--data", flat, "--out", tmp_path, *flags)[0] == 0
    shipped, own = (
        load_file(open_matcher(name).cross_encoder.path / "weights.safetensors")
        for name in ("roberta", str(tmp_path))
    )
    assert own.keys() == shipped.keys()
    assert 0 < max(abs(own[name] - shipped[name]).max() for name in own) < 1e-3


@pytest.mark.slow
def test_the_paper_s_recipe_resumes_to_the_same_weights(kpa, flat, tmp_path, monkeypatch):
    def train(out, *flags):
        recipe = EXAMPLES.parent / "conf" / "train" / "paper-bert.toml"
        flags = ["--base", SMALL, "--batch-size", 40, *flags]
        return kpa("train", recipe, "--data", flat, "--out", tmp_path / out, *flags)

    def interrupt(self, optimiser, steps, last):
        if steps == 2:
            save(self, optimiser, steps, True)
            raise KeyboardInterrupt

    save = Checkpoint.save_if_due
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "save_if_due", interrupt)
        assert train("resumed")[0] == 1
    status, _, err = train("resumed", "--seed", 1)
    assert (status, "other data or settings" in err) == (2, True)
    status, _, err = train("resumed")
    assert (status, "after step 2 of 4" in err) == (0, True)

    assert train("whole")[0] == 0
    whole, resumed = (open_matcher(str(tmp_path / name)) for name in ("whole", "resumed"))
    assert whole.cross_encoder.fingerprint == resumed.cross_encoder.fingerprint
    assert whole.stands_alone
    assert sorted(os.listdir(tmp_path / "resumed")) == ["model.json", "weights.safetensors"]


@pytest.mark.slow
def test_lessons_leave_out_known_and_dev_topics(kpa, flat, small_matcher, tmp_path):
    arguments = read_csv(EXAMPLES / "arguments.csv")
    names = dict(
        zip(sorted({row["topic"] for row in arguments}), ("new", "known", "dev"), strict=True)
    )
    topics = {"new": "A new motion", "known": arguments[0]["topic"], "dev": ARGKP_DEV_TOPICS[0]}
    rows = [
        row
        | {
            "topic": topics[names[row["topic"]]],
            "set": "train",
            "MACE-P": 1,
            "stance_WA": row["stance"],
        }
        for row in arguments
    ]
    claims = ["Cities should plant trees", "Pupils need a dress code", "Guns keep us safe"]
    pool = [{"pId": n, "text": f"Reason {n // 2} counts" + " a lot" * (n % 2)} for n in range(6)]
    clusters = [{"pids": [n, n + 1], "stance_label_3": "SUPPORT"} for n in (0, 2, 4)]
    answers = [{"cId": n, "text": text, "perspectives": clusters} for n, text in enumerate(claims)]
    (tmp_path / "perspective_pool_v1.0.json").write_text(json.dumps(pool))
    (tmp_path / "perspectrum_with_answers_v1.0.json").write_text(json.dumps(answers))
    lessons, argq = tmp_path / "lessons.csv", write_csv(tmp_path / "argq.csv", rows)
    sources = ["--argq", argq, "--perspectrum", tmp_path, "--teacher", small_matcher]

    assert kpa("data", "lessons", "--labelled", flat, *sources, "--out", lessons)[0] == 0

    table = pd.read_csv(lessons)
    assert set(table["topic"]) == {topics["new"], claims[0]}
    assert table["label"].between(0, 1, "neither").all()
    flags = ["--data", flat, "--lessons", lessons, "--out", tmp_path / "m", "--epochs", 1]
    assert kpa("train", "encoder", *flags)[0] == 0
    taught = open_model(str(tmp_path / "m"), "encoder")
    assert taught.fingerprint != open_matcher(small_matcher).encoder.fingerprint


def test_no_lesson_is_on_a_topic_that_is_held_out_whole():
    lessons, taught, held_out = (
        pd.DataFrame({"topic": topics.split()})
        for topics in ("new taught held split", "taught split", "held split")
    )
    kept = off_held_out_topics(lessons, taught, held_out)
    assert list(kept["topic"]) == ["new", "taught", "split"]


@pytest.fixture(scope="module")
def coded(labelled, tmp_path_factory):
    """The same labels as a coded set, in which each argument is followed by a sign-off."""
    folder = tmp_path_factory.mktemp("coded")
    for name in ("arguments", "key_points", "labels"):
        shutil.copy(labelled / f"{name}_train.csv", folder / f"{name}.csv")
    made = pd.read_csv(folder / "labels.csv").query("label == 1").groupby("arg_id")["key_point_id"]
    ids = made.agg(" ".join)
    rows = [
        {"arg_id": row["arg_id"], "sentence": text, "role": role, "key_point_ids": own}
        for row in read_csv(folder / "arguments.csv")
        for text, role, own in (
            (row["argument"], "key point", ids.get(row["arg_id"], "")),
            (f"That is all from {row['arg_id']}.", "no point", ""),
        )
    ]
    write_csv(folder / "sentences.csv", rows)
    return folder


@pytest.mark.slow
def test_sentences_teach_roles_and_the_fitted_numbers_are_stored(kpa, coded, flat, tmp_path):
    flags = ["--data", coded, "--data", flat, "--out", tmp_path, "--epochs", 2]
    assert kpa("train", "encoder", *flags, "--learning-rate", 3e-4)[0] == 0
    matcher = open_matcher(str(tmp_path))
    vectors = Worker().encoder(matcher.encoder).embed(["That is all from me.", "Phones distract."])
    assert list(matcher.roles.of(vectors)) == [NO_POINT, POINT]
    assert matcher.cheap == stored_blend(matcher.encoder).centred(matcher.encoder.spec["threshold"])
    assert matcher.granularities.keys() == {"coarse", "normal", "fine"}


@pytest.mark.slow
def test_a_writer_learns_the_wordings_of_one_s_own_codebook(kpa, tmp_path):
    rows = [
        {"text": f"{text} {thing}", "key_point": point, "topic": topic, "label": int(own)}
        for topic in ("Town", "City", "Village")
        for thing in ("buses", "trains")
        for text in ("I wait for ages for the", "We are fed up with late", "Delays plague our")
        for point, own in (("Poor service", True), ("Fares are high", False))
    ]
    recipe = tmp_path / "writer.toml"
    recipe.write_text('kind = "writer"\nstart = "writer"\ntop_layers = 8\nlearning_rate = 0.003')
    flags = ["--data", write_csv(tmp_path / "codes.csv", rows), "--epochs", 10]
    assert kpa("train", recipe, *flags, "--out", tmp_path / "m")[0] == 0
    writer = Worker().writer(open_model(str(tmp_path / "m"), "writer"))
    (found,) = writer.points("Town", "", [[row["text"] for row in rows[:6:2]]])
    assert max(found, key=found.get) == "Poor service"


def test_a_sentence_with_an_unknown_key_point_is_refused(kpa, coded, tmp_path):
    folder = shutil.copytree(coded, tmp_path / "set")
    first, *rest = read_csv(folder / "sentences.csv")
    write_csv(folder / "sentences.csv", [first | {"key_point_ids": "kp_none"}, *rest])
    status, _, err = kpa("train", "encoder", "--data", folder, "--out", tmp_path / "m")
    assert (status, "sentences.csv, line 2: no such key point" in err) == (2, True)


def test_the_threshold_makes_counts_unbiased_in_the_mean_group():
    """The large group would rather have a threshold of 0.5, and the small one of 0.9."""
    scores = np.linspace(0, 1, 101)
    pairs = pd.concat(
        pd.DataFrame({"topic": topic, "score": own, "label": (own > cut).astype(float)})
        for topic, own, cut in (("large", scores.repeat(9), 0.5), ("small", scores, 0.9))
    ).reset_index(names="key_point_id")
    pairs = pairs.assign(source=0, stance="", arg_id=pairs.index)
    accepted = pairs.assign(found=pairs["score"] >= fit_threshold(pairs)).groupby("topic")
    assert (accepted["found"].sum() / accepted["label"].sum()).mean() == pytest.approx(1, abs=0.06)


def test_a_recipe_with_an_unknown_setting_is_refused(kpa, flat, tmp_path):
    (tmp_path / "r.toml").write_text("epoch = 2")
    status, _, err = kpa("train", tmp_path / "r.toml", "--data", flat, "--out", tmp_path / "m")
    assert status == 2
    assert "Bad setting epoch" in err


@pytest.mark.parametrize("kind", ["quality", "stance"])
@pytest.mark.slow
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
