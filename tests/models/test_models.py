import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from kpa_spark.errors import InputError
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.cross_encoder import CrossEncoder
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import open_model
from kpa_spark.models.network import CLASSIFIER, ONE_LOGIT, load_tokenizer, load_trained
from kpa_spark.models.runtime.batching import length_batches, pad
from kpa_spark.models.runtime.device import Device
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.spark.worker import Worker

SENTENCES = [
    "nobody can pay attention in class while a phone keeps buzzing in their pocket",
    "PHONES GET STOLEN",
    "pupils look up answers during exams",
]
POINTS = ["Phones distract from learning"] * 3
FULL = Worker("cpu", "full")


@pytest.fixture(scope="module")
def roberta():
    return FULL.cross_encoder(open_matcher("roberta").cross_encoder)


@given(st.lists(st.integers(1, 80)), st.integers(80, 600))
def test_batches_hold_each_row_once_within_the_budget(lengths, budget):
    batches = list(length_batches(lengths, budget))
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    assert all(len(batch) * max(lengths[row] for row in batch) <= budget for batch in batches)


@pytest.mark.parametrize("name", ["roberta", "quality"])
def test_scores_equal_those_of_transformers_one_pair_at_a_time(name):
    folder = open_model(name)
    model = load_trained(folder, CLASSIFIER, **ONE_LOGIT)
    tokenizer = AutoTokenizer.from_pretrained(fetch_base(folder.base))
    with torch.no_grad():
        plain = [
            model(**tokenizer(a.lower(), b.lower(), return_tensors="pt")).logits.item()
            for a, b in zip(SENTENCES, POINTS, strict=True)
        ]
    for scorer in (
        FULL.cross_encoder(folder),
        CrossEncoder(model, load_tokenizer(folder.base), Device()),
    ):
        assert scorer.score(SENTENCES, POINTS) == pytest.approx(plain, abs=1e-3)


def test_vectors_equal_those_of_transformers():
    folder = open_model("encoder")
    plain = Encoder(load_trained(folder), folder.base, Device()).embed(SENTENCES)
    assert FULL.encoder(folder).embed(SENTENCES) == pytest.approx(plain, abs=1e-5)
    assert FULL.encoder(folder, sided=False) is FULL.encoder(folder)


def test_training_sees_the_vectors_that_inference_gives():
    folder = open_model("encoder")
    encoder, texts = Encoder(load_trained(folder), folder.base, Device()), SENTENCES * 8
    batch = pad(*encoder.tokenizer.texts(texts), encoder.tokenizer.pad_id, "cpu")
    with torch.no_grad():
        plain = encoder.model(**batch).last_hidden_state * batch["attention_mask"][..., None]
    assert encoder.forward(batch).detach().numpy() == pytest.approx(plain.sum(1).numpy(), abs=1e-3)


def test_int8_changes_scores_little_and_owes_nothing_to_the_batch(roberta):
    rounded = Worker("cpu", "int8").cross_encoder(open_model("roberta"))
    together, exact = rounded.score(SENTENCES, POINTS), roberta.score(SENTENCES, POINTS)
    assert 1e-3 < np.abs(together - exact).max() < 0.4
    alone = [rounded.score([text], POINTS[:1])[0] for text in SENTENCES]
    assert together == pytest.approx(alone, abs=0.01)


@pytest.mark.parametrize("name", ["encoder", "debate_encoder"])
def test_int8_turns_vectors_little_and_owes_nothing_to_the_batch(name):
    rounded = Worker("cpu", "int8").encoder(open_model(name), False)
    together = rounded.embed(SENTENCES)
    cosines = (together * FULL.encoder(open_model(name), False).embed(SENTENCES)).sum(axis=1)
    assert 0.99 < cosines.min() < 0.9999
    alone = np.concatenate([rounded.embed([text]) for text in SENTENCES])
    assert together == pytest.approx(alone, abs=0.01)


def test_batches_shrink_after_running_out_of_memory(roberta, monkeypatch):
    texts, forward, sizes = SENTENCES * 2, roberta.forward, []
    expected = roberta.score(texts, POINTS * 2)

    def with_little_memory(batch):
        sizes.append(batch["input_ids"].numel())
        if sizes[-1] > 60:
            raise torch.OutOfMemoryError
        return forward(batch)

    monkeypatch.setattr(roberta, "forward", with_little_memory)
    monkeypatch.setattr("kpa_spark.models.runtime.batching._ROWS_TOKENISED", 4)
    assert roberta.score(texts, POINTS * 2) == pytest.approx(expected, abs=1e-4)
    assert sizes[0] > 60


def test_the_end_of_a_long_text_is_read(roberta):
    filler = "the weather was mild on that day and " * 70
    texts = [filler, filler + SENTENCES[0]]
    assert roberta.tokenizer.pairs(texts, POINTS[:2])[1] == [0, 0, 1, 1]
    without, with_point = roberta.score(texts, POINTS[:2])
    assert with_point > without
    encoder = FULL.encoder(open_matcher("encoder").encoder)
    without, with_point = encoder.embed(texts) @ encoder.embed(POINTS)[0]
    assert with_point > without


def test_half_precision_changes_scores_little(roberta):
    half = Worker("cpu", "half").cross_encoder(open_matcher("roberta").cross_encoder)
    assert half.device.dtype == torch.bfloat16
    assert half.score(SENTENCES, POINTS) == pytest.approx(roberta.score(SENTENCES, POINTS), abs=0.3)


def test_vectors_have_the_topic_projected_out():
    encoder = FULL.encoder(open_matcher("encoder").encoder)
    vectors = encoder.embed_within(["Ban phones", "Ban phones", ""], SENTENCES)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-4)
    assert vectors[:2] @ encoder.embed(["Ban phones"])[0] == pytest.approx(0, abs=1e-4)
    assert vectors[2] == pytest.approx(encoder.embed(SENTENCES[2:])[0], abs=1e-4)


def test_the_quality_model_prefers_an_argument_to_a_shrug():
    model = FULL.cross_encoder(open_model("quality", "quality"))
    good, bad = model.score(
        ["Zoos protect endangered species from extinction", "i dunno lol"], ["", ""]
    )
    assert good > bad


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 99}, "Upgrade"), ({"kind": "stance"}, "holds a stance model")],
)
def test_a_model_folder_is_checked(tmp_path, change, message):
    shipped = open_model("quality", "quality")
    shutil.copytree(shipped.path, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.json").write_text(json.dumps(shipped.spec | change))
    with pytest.raises(InputError, match=message):
        open_model(str(tmp_path), "quality")


@pytest.mark.parametrize(
    ("modules", "absent"),
    [("models.cross_encoder, kpa_spark.matching.cascade", "pyspark"), ("api", "torch")],
)
def test_models_need_no_spark_and_the_driver_no_torch(modules, absent):
    code = f"import sys, kpa_spark.{modules}; print({absent!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
