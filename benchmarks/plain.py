"""The obvious Spark job: every pair through RoBERTa, with transformers and predict_batch_udf."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.ml.functions import predict_batch_udf
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import FloatType

from kpa_spark.models.folder import open_model
from kpa_spark.models.network import CLASSIFIER, ONE_LOGIT, load_trained
from kpa_spark.models.runtime.hub import fetch_base
from kpa_spark.spark.partitions import task_slots

Job = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]


def save_roberta(folder: Path) -> None:
    """The shipped weights as an ordinary transformers model."""
    from transformers import AutoTokenizer

    shipped = open_model("roberta")
    load_trained(shipped, CLASSIFIER, **ONE_LOGIT).save_pretrained(folder)
    AutoTokenizer.from_pretrained(fetch_base(shipped.base)).save_pretrained(folder)


def plain_job(spark: SparkSession, model: Path, tuned: bool, bf16: bool) -> Job:
    """The `tuned` job sorts each task's pairs by length."""

    def load() -> Callable[..., np.ndarray]:
        import torch
        import transformers
        from pyspark import TaskContext

        torch.set_num_threads(TaskContext.get().cpus())  # type: ignore[union-attr]
        tokenize = partial(transformers.AutoTokenizer.from_pretrained(model), padding=True)
        network = transformers.AutoModelForSequenceClassification.from_pretrained(
            model, dtype=torch.bfloat16 if bf16 else torch.float32
        )

        @torch.inference_mode()
        def predict(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            batch = tokenize(first.tolist(), second.tolist(), return_tensors="pt")
            return network(**batch).logits[:, 0].float().sigmoid().numpy()

        return predict

    score = predict_batch_udf(load, return_type=FloatType(), batch_size=32)

    def run(arguments: pd.DataFrame, key_points: pd.DataFrame) -> pd.DataFrame:
        points = F.broadcast(spark.createDataFrame(key_points))
        pairs = spark.createDataFrame(arguments).join(points, ["topic", "stance"], "inner")
        texts = F.lower("text"), F.lower(F.concat_ws(": ", "topic", "key_point"))
        pairs = pairs.repartition(task_slots(spark))
        if tuned:
            pairs = pairs.sortWithinPartitions(F.length(F.concat(*texts)))
        return pairs.select("arg_id", "key_point_id", score(*texts).alias("score")).toPandas()

    return run
