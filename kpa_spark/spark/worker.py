"""Models on executors: loaded once per Python process, on the device that Spark assigned."""

import gc
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from pyspark import Accumulator, TaskContext
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F

from kpa_spark.config import Settings
from kpa_spark.errors import InputError
from kpa_spark.matching.local import Judge
from kpa_spark.matching.matcher import Matcher
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.form import ask

# The driver loads no model, so it is spared torch's seconds and memory.
if TYPE_CHECKING:
    from kpa_spark.models.cross_encoder import CrossEncoder
    from kpa_spark.models.encoder import Encoder
    from kpa_spark.models.runtime.device import Device
    from kpa_spark.warrants.secovarc import Secovarc

# Rows that a CPU task takes some minutes for. A GPU takes as long for far more.
_CHUNK_ROWS = {"encoder": 50_000, "cross-encoder": 4_000}
_GPU_SPEED_UP = 100


@dataclass(frozen=True)
class Worker:
    device: str = "auto"
    precision: str = "auto"
    # Spark assigns no GPU in local mode, so there a task takes the machine's first.
    local: bool = True
    expects_gpu: bool = False
    # Where there are fewer tasks than slots on one machine, each takes the CPUs of so many.
    slots: int = 1

    @classmethod
    def of(cls, spark: SparkSession, settings: Settings) -> Self:
        is_local = str(spark.sparkContext.master).split("[")[0] == "local"
        asks = spark.sparkContext.getConf().contains("spark.task.resource.gpu.amount")
        return cls(settings.device, settings.precision, is_local, asks or settings.device == "cuda")

    def chunk_rows(self, kind: str) -> int:
        """For each task slot."""
        return _CHUNK_ROWS[kind] * (_GPU_SPEED_UP if self.expects_gpu else 1)

    def encoder(self, folder: ModelFolder, sided: bool = True) -> "Encoder":
        from kpa_spark.models.encoder import Encoder

        return _load(Encoder.loader(folder, sided), folder, self.choose_device())

    def cross_encoder(self, folder: ModelFolder) -> "CrossEncoder":
        from kpa_spark.models.cross_encoder import CrossEncoder

        return _load(CrossEncoder.load, folder, self.choose_device())

    def secovarc(self, folder: ModelFolder) -> "Secovarc":
        from kpa_spark.warrants.secovarc import Secovarc

        return _load(Secovarc.load, folder, self.choose_device())

    def asker(self, form: ModelFolder, question: str) -> Callable[[list[str]], np.ndarray]:
        """The form model's logits for texts. It is loaded where, and if, it is first asked."""
        return lambda texts: ask(self.cross_encoder(form), question, texts)

    def judge(self, topic: str, sided: bool, matcher: Matcher, scores_pairs: bool = True) -> Judge:
        folder = matcher.cross_encoder if scores_pairs else None
        cross_encoder = self.cross_encoder(folder) if folder else None
        return Judge(topic, sided, matcher, self.encoder(matcher.encoder, sided), cross_encoder)

    def logits(self, folder: ModelFolder, *texts: Column | str) -> Callable[[Accumulator], Column]:
        """The column `logit` for two of text, by an iterator pandas UDF that counts its pairs."""

        def column(calls: Accumulator) -> Column:
            def score(batches: Iterator[tuple[pd.Series, pd.Series]]) -> Iterator[pd.Series]:
                for first, second in batches:
                    calls.add(len(first))
                    yield pd.Series(self.cross_encoder(folder).score(list(first), list(second)))

            # Spark may evaluate a deterministic UDF again wherever its column is used.
            udf = F.pandas_udf(score, "float").asNondeterministic()  # type: ignore[call-overload]
            return udf(*texts).alias("logit")

        return column

    def gpu(self, assigned: list[str], visible: bool) -> str | None:
        """The address of the GPU to use, or None for the CPU."""
        if self.device == "cpu":
            return None
        if assigned:
            return assigned[0]
        if self.local and (visible or self.device == "cuda"):
            return "0"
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


@lru_cache(maxsize=6)
def _load(loader: Callable[..., Any], folder: ModelFolder, device: "Device") -> Any:
    model = loader(folder, device)
    if TaskContext.get():
        # Spark collects garbage after every task, which would walk all of torch each time.
        gc.collect()
        gc.freeze()
    return model


def pack(vectors: np.ndarray) -> list[bytes]:
    return [vector.tobytes() for vector in vectors.astype(np.float16)]


def unpack(packed: Iterable[bytes]) -> np.ndarray:
    return np.stack([np.frombuffer(vector, np.float16) for vector in packed]).astype(np.float32)
