"""What `kpa train` does once its flags are checked. Importing this loads torch and Spark."""

import argparse
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from pyspark.sql import SparkSession

from kpa_spark.errors import InputError
from kpa_spark.inputs.datasets import read_argq, read_stances
from kpa_spark.inputs.labels import read_training_pairs
from kpa_spark.models.folder import ModelFolder
from kpa_spark.models.runtime.device import Device
from kpa_spark.runs.fingerprint import digest
from kpa_spark.spark.session import spark_session
from kpa_spark.spark.worker import Worker
from kpa_spark.training.argq import train_quality, trainable
from kpa_spark.training.checkpoint import Checkpoint
from kpa_spark.training.encoder import train_encoder
from kpa_spark.training.form import train_form
from kpa_spark.training.loop import Training
from kpa_spark.training.matcher import train_matcher
from kpa_spark.training.recipe import Recipe, SecovarcRecipe
from kpa_spark.training.stance import train_stance
from kpa_spark.training.writer import train_writer
from kpa_spark.warrants.accuracy import describe_runs, over_runs
from kpa_spark.warrants.tables import read_choices, read_named
from kpa_spark.warrants.training.scorers import train_cross_encoder, train_secovarcs, with_dev
from kpa_spark.warrants.training.writer import train_warrant_writer

log = logging.getLogger(__name__)


def train_on_arguments(recipe: Recipe, encoder: ModelFolder, arguments: argparse.Namespace) -> None:
    with spark_session() as spark:
        data = _read(spark, recipe.kind, arguments.data)
        teacher_pairs = (
            read_training_pairs(spark, [arguments.lessons]) if arguments.lessons else data[:0]
        )
    device = _device(recipe.base, arguments)
    training = _training(recipe, device, arguments.out, [data, teacher_pairs], encoder.fingerprint)
    if recipe.kind == "cross-encoder":
        train_matcher(data, teacher_pairs, encoder, training)
    elif recipe.kind == "encoder":
        train_encoder(data, teacher_pairs, training)
    elif recipe.kind == "form":
        train_form(data, encoder, training)
    elif recipe.kind == "writer":
        train_writer(data, encoder, training)
    else:
        (train_stance if recipe.kind == "stance" else train_quality)(data, training)


def _read(spark: SparkSession, kind: str, paths: list[str]) -> pd.DataFrame:
    if kind == "quality":
        return pd.concat(read_argq(spark, path) for path in paths)
    if kind == "stance":
        return trainable(
            pd.concat(read_stances(spark, path).assign(source=at) for at, path in enumerate(paths))
        )
    return read_training_pairs(spark, paths)


def train_on_warrants(
    recipe: Recipe | SecovarcRecipe, folders: Mapping[int, Path], arguments: argparse.Namespace
) -> None:
    """One model for each seed, in that seed's folder."""
    with spark_session() as spark:
        data, named = read_choices(spark, arguments.data[0]), read_named(spark, arguments.dev)
    device = _device(recipe.base, arguments)
    if isinstance(recipe, Recipe) and recipe.kind == "warrant-writer":
        train_warrant_writer(data, _training(recipe, device, arguments.out, [data]))
        return
    data, dev = with_dev(data, named)
    if isinstance(recipe, SecovarcRecipe):
        created = {seed: _created(out) for seed, out in folders.items()}
        runs = train_secovarcs(data, dev, recipe, device, created)
    else:
        runs = [
            train_cross_encoder(
                data, dev, _training(recipe.model_copy(update={"seed": seed}), device, out, [data])
            )
            for seed, out in folders.items()
        ]
    print(describe_runs(over_runs(runs)))


def _device(base: str, arguments: argparse.Namespace) -> Device:
    device = Worker(arguments.device).choose_device()
    log.info(f"train {base} on {device.name}")
    return device


def _training(
    recipe: Recipe, device: Device, out: Path, data: Sequence[pd.DataFrame], encoder: str = ""
) -> Training:
    tables = [table.drop(columns=["file", "line"], errors="ignore").to_csv() for table in data]
    fingerprint = digest([recipe.model_dump(), encoder, tables])
    return Training(recipe, device, Checkpoint(_created(out), fingerprint))


def _created(out: Path) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {out}: {error.strerror}. Name another --out.") from error
    return out
