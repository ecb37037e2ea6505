from functools import lru_cache

import pytest
import torch

from kpa_spark.errors import InputError
from kpa_spark.matching.matcher import open_matcher
from kpa_spark.models.folder import open_model
from kpa_spark.models.runtime.device import Device, choose_device, cuda_index
from kpa_spark.models.runtime.int8 import Int8Product
from kpa_spark.spark import worker
from kpa_spark.spark.worker import Worker

FULL = Worker("cpu", "full")


@pytest.fixture
def own_models(monkeypatch):
    """What a test loads under a patch must not reach the others."""
    monkeypatch.setattr(worker, "_load", lru_cache(worker._load.__wrapped__))


@pytest.mark.parametrize(
    ("name", "limit", "value"),
    [("encoder", "_INT8_MEAN_COSINE", 0.99999), ("cross_encoder", "_INT8_MEAN_ERROR", 1e-4)],
)
def test_int8_that_would_change_a_model_too_much_is_an_error_if_it_was_asked_for(
    monkeypatch, own_models, name, limit, value
):
    folder = open_model("encoder" if name == "encoder" else "roberta")
    monkeypatch.setattr(f"kpa_spark.models.{name}.{limit}", value)
    monkeypatch.setattr("kpa_spark.models.runtime.device.suits_int8", lambda *_: True)
    for asking in (Worker("cpu", "int8"), Worker("cpu", "full", in_int8=(folder,))):
        with pytest.raises(InputError, match=r"cannot run in int8.*--precision"):
            getattr(asking, name)(folder)
    assert not getattr(Worker("cpu"), name)(folder).device.int8


def test_executors_that_differ_are_held_to_what_all_of_them_can_do(monkeypatch):
    answers = [["bfloat16", "bfloat16", "int8"], ["float32", "float32", "int8"]]
    answers.append(["float32", "int8", "int8"])
    monkeypatch.setattr(worker, "on_each_slot", lambda *_: [["cpu", False, own] for own in answers])
    models = open_matcher("roberta").folders
    settled, precisions = Worker().settled(None, models)
    assert precisions == ["float32", "int8"]
    assert (settled.precision, settled.in_int8) == ("full", (models[1],))


@pytest.mark.parametrize(("second", "is_large"), [("cuda:1", True), ("cpu", False)])
def test_chunks_are_sized_for_a_gpu_only_if_every_task_has_one(monkeypatch, second, is_large):
    answers = [[device, False, ["float32"]] for device in ("cuda:0", second)]
    monkeypatch.setattr(worker, "on_each_slot", lambda *_: answers)
    settled, _ = Worker().settled(None, [])
    assert (settled.chunk_rows("encoder") > FULL.chunk_rows("encoder")) == is_large


def test_a_model_is_loaded_once_per_process():
    loaded = FULL.cross_encoder(open_matcher("roberta").cross_encoder)
    assert Worker("cpu", "full").cross_encoder(open_matcher("roberta").cross_encoder) is loaded


@pytest.mark.parametrize(
    ("features", "intel", "dtype", "int8_encoder"),
    [
        ("", False, torch.float32, False),
        ("avx2", False, torch.float32, True),
        ("avx2 vnni", True, torch.float32, True),
        ("avx2 vnni avx512_bf16", True, torch.float32, True),
        ("avx2 vnni avx512_bf16", False, torch.bfloat16, False),
        ("avx2 vnni avx512_bf16 amx_tile", True, torch.bfloat16, False),
    ],
)
def test_precision_follows_the_cpu(monkeypatch, features, intel, dtype, int8_encoder):
    monkeypatch.setattr("kpa_spark.models.runtime.device._cpu_has", features.split().__contains__)
    monkeypatch.setattr("kpa_spark.models.runtime.device._is_intel", lambda: intel)
    assert choose_device() == Device("cpu", dtype)
    assert choose_device(precision="full") == Device()
    layers = Worker("cpu").encoder(open_model("encoder")).model.layers
    assert isinstance(layers[0].query, Int8Product) == int8_encoder


@pytest.mark.parametrize(
    ("given", "assigned", "visible", "address"),
    [
        (Worker("auto", local=False), ["3"], True, "3"),
        (Worker("auto", local=False), [], True, None),
        (Worker("auto", local=True), [], True, "0"),
        (Worker("auto", local=True), [], False, None),
        (Worker("cpu", local=False), ["3"], True, None),
    ],
)
def test_a_task_takes_the_gpu_that_spark_assigned(given, assigned, visible, address):
    assert given.gpu(assigned, visible) == address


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
