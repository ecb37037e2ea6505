"""Models on executors: loaded once per Python process, on the device that Spark assigned."""

import gc
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pyspark import TaskContext
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.errors import GPU_FIX, InputError
from kpa_spark.models.folder import MATCHER_KINDS, WRITER_KINDS, ModelFolder
from kpa_spark.models.form import ask, form_model
from kpa_spark.spark.partitions import is_local, on_each_slot

# The driver loads no model, so it is spared torch's seconds and memory.
if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder
    from kpa_spark.models.encoder import Encoder
    from kpa_spark.models.runtime.device import Device
    from kpa_spark.models.writer import Writer

log = logging.getLogger(__name__)

# Rows that a CPU task takes some minutes for. A GPU takes as long for far more.
_CHUNK_ROWS = {"encoder": 50_000, "cross-encoder": 4_000}
_GPU_SPEED_UP = 100


@dataclass(frozen=True)
class Worker:
    """How tasks run models. It holds none itself, so it is cheap to send with a UDF."""

    device: str = "auto"
    precision: str = "auto"
    # Spark assigns no GPU in local mode, so there a task takes the machine's first.
    local: bool = True
    expects_gpu: bool = False
    # Where there are fewer tasks than slots on one machine, each takes the CPUs of so many.
    slots: int = 1
    # The models that must run in int8, once that is `settled`.
    in_int8: tuple[ModelFolder, ...] = ()

    @classmethod
    def of(cls, spark: SparkSession, settings: Settings) -> Self:
        asks = spark.sparkContext.getConf().contains("spark.task.resource.gpu.amount")
        return cls(
            settings.device, settings.precision, is_local(spark), asks or settings.device == "cuda"
        )

    def settled(self, spark: SparkSession, models: Sequence[ModelFolder]) -> tuple[Self, list[str]]:
        """A worker that holds all tasks to one precision for each model, and those precisions.

        Only an executor knows what its hardware suits, so each loads the matcher's models, as it
        would later anyway. Where they differ, that with the fewest shortcuts decides. Chunks are
        sized for a GPU if all have one, which in local mode nothing else tells.
        """
        loaders: dict[str, Any] = {"encoder": self.encoder, "cross-encoder": self.cross_encoder}
        if self.precision == "int8" and not any(model.kind in loaders for model in models):
            raise InputError("No model of this run has an int8 form. Pass another --precision.")

        def probe() -> tuple[str, bool, list[str]]:
            from kpa_spark.models.runtime.device import has_unusable_gpu

            usual = self.choose_device()
            own = {m.kind: loaders[m.kind](m).device for m in models if m.kind in loaders}
            # Few tasks need the writer, so it is not loaded here. It is of RoBERTa's width, and
            # gains by int8 only over fp32.
            wide = own.get("cross-encoder", usual) if usual.precision == "float32" else usual
            own |= dict.fromkeys(WRITER_KINDS, wide)
            return (
                usual.name,
                self.device == "auto" and has_unusable_gpu(),
                [
                    usual.precision,
                    *(own.get(m.kind, usual).precision for m in models),
                ],
            )

        devices, unusable, found = zip(*on_each_slot(spark, probe), strict=True)
        if any(unusable):
            log.warning(f"There is a GPU, but torch cannot use it, so the CPU works. {GPU_FIX}")
        usual, *own = min(found, key=lambda names: (names[0] != "float32", names.count("int8")))
        in_int8 = tuple(model for model, name in zip(models, own, strict=True) if name == "int8")
        precision, on_gpu = "full" if usual == "float32" else "half", "cpu" not in devices
        return replace(self, precision=precision, in_int8=in_int8, expects_gpu=on_gpu), own

    def chunk_rows(self, kind: str) -> int:
        """The rows that each task slot gives to a model of this kind before they are stored."""
        return _CHUNK_ROWS[kind] * (_GPU_SPEED_UP if self.expects_gpu else 1)

    def load(self, loader: Callable[..., Any], folder: ModelFolder) -> Any:
        """The model that `loader(folder, device)` gives, in int8 if that is asked for or suits."""
        from kpa_spark.models.network import read_config
        from kpa_spark.models.runtime.device import Device, suits_int8

        device = self.choose_device()
        if folder.kind in WRITER_KINDS and folder in self.in_int8:
            return _load(loader, folder, Device(int8=True))
        if folder.kind in MATCHER_KINDS:
            asked = self.precision == "int8" or folder in self.in_int8
            suits = suits_int8(folder.kind, read_config(folder.base)["hidden_size"], device)
            tried = asked or (suits and self.precision == "auto")
            if tried and (model := _load(loader, folder, Device(int8=True))):
                return model
            if asked:
                raise InputError(
                    f"{folder.location} cannot run in int8 here, or its scores would change too "
                    "much. Pass --precision full."
                )
        return _load(loader, folder, device)

    def encoder(self, folder: ModelFolder, sided: bool = True) -> "Encoder":
        from kpa_spark.models.encoder import Encoder

        return self.load(Encoder.loader(folder, sided), folder)

    def cross_encoder(self, folder: ModelFolder) -> "CrossEncoder":
        from kpa_spark.models.cross_encoder import CrossEncoder

        return self.load(CrossEncoder.load, folder)

    def writer(self, folder: ModelFolder) -> "Writer":
        from kpa_spark.models.writer import Writer

        return self.load(Writer.load, folder)

    def asker(self, question: str) -> Callable[[list[str]], np.ndarray]:
        """The form model's logits for texts. It is loaded where, and if, it is first asked."""
        return lambda texts: ask(self.cross_encoder(form_model()), question, texts)

    def logits(self, folder: ModelFolder, *texts: Column | str) -> Column:
        """The column `logit` for two of text, by an iterator pandas UDF."""

        def score(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
            for first, second in batches:
                yield pd.Series(self.cross_encoder(folder).score(list(first), list(second)))

        return model_udf(score, "float")(*texts).alias("logit")

    def gpu(self, assigned: list[str], visible: bool) -> str | None:
        """The address of the GPU to use, or None for the CPU."""
        if self.device == "cpu":
            return None
        if assigned:
            return assigned[0]
        if self.local and (visible or self.device == "cuda"):
            return os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")[0].strip() or "0"
        if self.device == "cuda":
            raise InputError(
                "--device cuda was given, but Spark assigned no GPU to the task. Set "
                "spark.executor.resource.gpu.amount and spark.task.resource.gpu.amount."
            )
        return None

    def choose_device(self) -> "Device":
        import torch

        from kpa_spark.models.runtime.device import choose_device, limit_threads

        assigned = []
        if task := TaskContext.get():
            limit_threads(task.cpus() * self.slots)
            assigned = list(task.resources()["gpu"].addresses) if "gpu" in task.resources() else []
        return choose_device(self.gpu(assigned, torch.cuda.is_available()), self.precision)


def model_udf(function: Callable[..., Any], kind: str) -> Callable[..., Column]:
    """A pandas UDF that runs once. Spark may repeat a deterministic one wherever it is used."""
    return F.pandas_udf(function, kind).asNondeterministic()  # type: ignore[call-overload]


@lru_cache(maxsize=10)
def _load(loader: Callable[..., Any], folder: ModelFolder, device: "Device") -> Any:
    """None where the model has no int8 form."""
    from kpa_spark.models.runtime.int8 import NoInt8Error

    try:
        model = loader(folder, device)
    except NoInt8Error:
        return None
    if TaskContext.get():
        # Spark collects garbage after every task, which would walk all of torch each time.
        gc.collect()
        gc.freeze()
    return model


def pack(vectors: np.ndarray) -> list[bytes]:
    """Vectors as a table stores them."""
    return [vector.tobytes() for vector in vectors.astype(np.float16)]


def unpack(packed: Iterable[bytes]) -> np.ndarray:
    return np.stack([np.frombuffer(vector, np.float16) for vector in packed]).astype(np.float32)
