import json
import logging
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from huggingface_hub.utils import enable_progress_bars, tqdm
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from kpa_spark.cli import main
from kpa_spark.cli.progress import Progress
from kpa_spark.errors import InputError
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.cross_encoder import CLASSIFIER, ONE_LOGIT, CrossEncoder
from kpa_spark.models.encoder import Encoder
from kpa_spark.models.folder import open_model
from kpa_spark.models.network import load_tokenizer, load_trained
from kpa_spark.models.runtime.batching import length_batches, pad
from kpa_spark.models.runtime.device import Device, choose_device, cuda_index
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.models.runtime.int8 import Int8Product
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


def test_an_encoder_that_fails_the_int8_gate_is_refused_or_left_as_it_is(monkeypatch):
    monkeypatch.setattr("kpa_spark.models.encoder._INT8_MEAN_COSINE", 0.99999)
    with pytest.raises(InputError, match="--precision"):
        Encoder.load(folder := open_model("encoder"), Device(int8="yes"))
    plain = Encoder.load(folder, Device(int8="if it suits")).embed(SENTENCES)
    assert plain == pytest.approx(FULL.encoder(folder).embed(SENTENCES), abs=1e-5)


def test_a_model_that_fails_the_int8_gate_is_refused_or_left_as_it_is(roberta, monkeypatch):
    monkeypatch.setattr("kpa_spark.models.cross_encoder._INT8_MEAN_ERROR", 1e-4)
    with pytest.raises(InputError, match="--precision"):
        CrossEncoder.load(open_model("roberta"), Device(int8="yes"))
    plain = CrossEncoder.load(open_model("roberta"), Device(int8="if it suits"))
    assert plain.score(SENTENCES, POINTS) == pytest.approx(
        roberta.score(SENTENCES, POINTS), abs=1e-4
    )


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


def test_a_bundle_serves_its_models_and_no_others(tmp_path, monkeypatch, capsys):
    base = open_model("encoder").base
    assert main(["models", "bundle", "encoder", "--out", str(tmp_path)]) == 0
    monkeypatch.setenv("KPA_MODELS", str(tmp_path))
    assert fetch_base(base).parent == tmp_path
    with pytest.raises(InputError, match="kpa models bundle"):
        fetch_base(open_model("roberta").base)
    capsys.readouterr()
    assert main(["models"]) == 0
    listed = {line.split()[0]: "at hand" in line for line in capsys.readouterr().out.splitlines()}
    assert (listed["quality"], listed["roberta"]) == (True, False)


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


def test_a_model_is_loaded_once_per_process():
    loaded = FULL.cross_encoder(open_matcher("roberta").cross_encoder)
    assert Worker("cpu", "full").cross_encoder(open_matcher("roberta").cross_encoder) is loaded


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
    ("features", "intel", "dtype", "int8_encoder"),
    [
        ("avx2", False, torch.float32, False),
        ("avx2 vnni", True, torch.float32, True),
        ("avx2 vnni avx512_bf16", True, torch.float32, True),
        ("avx2 vnni avx512_bf16", False, torch.bfloat16, False),
        ("avx2 vnni avx512_bf16 amx_tile", True, torch.bfloat16, False),
    ],
)
def test_precision_follows_the_cpu(monkeypatch, features, intel, dtype, int8_encoder):
    monkeypatch.setattr("kpa_spark.models.runtime.device._cpu_has", features.split().__contains__)
    monkeypatch.setattr("kpa_spark.models.runtime.device._is_intel", lambda: intel)
    assert choose_device() == Device("cpu", dtype, "if it suits")
    assert choose_device(precision="full") == Device()
    layers = Encoder.load(open_model("encoder"), choose_device()).model.layers
    assert isinstance(layers[0].query, Int8Product) == int8_encoder


@pytest.mark.parametrize(
    ("worker", "assigned", "visible", "address"),
    [
        (Worker("auto", local=False), ["3"], True, "3"),
        (Worker("auto", local=False), [], True, None),
        (Worker("auto", local=True), [], True, "0"),
        (Worker("auto", local=True), [], False, None),
        (Worker("cpu", local=False), ["3"], True, None),
    ],
)
def test_a_task_takes_the_gpu_that_spark_assigned(worker, assigned, visible, address):
    assert worker.gpu(assigned, visible) == address


def test_a_gpu_that_was_asked_for_is_never_replaced_by_the_cpu(monkeypatch):
    with pytest.raises(InputError, match="assigned no GPU"):
        Worker("cuda", local=False).gpu([], True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="--device cpu"):
        Worker("cuda").choose_device()


def test_gpu_addresses_are_counted_among_the_visible_ones():
    assert [cuda_index("3", None), cuda_index("3", "2,3"), cuda_index("GPU-a", "GPU-a")] == [
        3,
        1,
        0,
    ]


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


def test_a_download_keeps_a_json_log_json(monkeypatch, capsys, caplog):
    cached = fetch_base(open_model("encoder").base)

    def download(name, **_):
        logging.getLogger("huggingface_hub.file_download").warning("Retrying")
        list(tqdm(range(3)))
        return cached

    enable_progress_bars()
    caplog.set_level(logging.INFO, "kpa_spark")
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.setattr(logging.getLogger("kpa_spark"), "handlers", [Progress(as_json=True)])
    capsys.readouterr()
    assert fetch_base("some/model") == cached
    messages = [json.loads(line)["message"] for line in capsys.readouterr().err.splitlines()]
    assert messages == ["download some/model", "Retrying"]


def test_a_pickled_base_model_is_refused(tmp_path):
    for name in ("config.json", "tokenizer.json", "pytorch_model.bin"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="safetensors"):
        fetch_base(str(tmp_path))


@pytest.mark.parametrize(
    ("modules", "absent"),
    [("models.cross_encoder, kpa_spark.selection.choose", "pyspark"), ("api", "torch")],
)
def test_models_need_no_spark_and_the_driver_no_torch(modules, absent):
    code = f"import sys, kpa_spark.{modules}; print({absent!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
