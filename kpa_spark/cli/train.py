"""`kpa train`."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.models.folder import open_model
from kpa_spark.training.recipe import RECIPES

log = logging.getLogger(__name__)


def add_commands(commands: Any) -> None:
    summary = "train one of the shipped models again"
    parser = commands.add_parser("train", help=summary, description=summary)
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add("model", choices=RECIPES)
    add(
        "--data",
        required=True,
        help="for encoder and roberta, a folder with arguments_train.csv, key_points_train.csv and "
        "labels_train.csv; for stance and quality, ArgQ's CSV file",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder for the model")
    add("--encoder", default="encoder", metavar="DIR", help="the encoder that roberta works with")
    add("--base", help="another base model, by its hub name or folder")
    add("--epochs", type=int)
    add("--learning-rate", type=float)
    add("--batch-size", type=int)
    add("--seed", type=int)
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")


def _run(arguments: argparse.Namespace) -> None:
    out, model = arguments.out, arguments.model
    names = ("base", "epochs", "learning_rate", "batch_size", "seed")
    changes = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    recipe = replace(RECIPES[model], **changes)
    if min(recipe.epochs, recipe.learning_rate, recipe.batch_size) <= 0 or recipe.seed < 0:
        raise InputError("--epochs, --learning-rate and --batch-size must be above 0.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Name a new one with --out.")
    encoder = open_model(arguments.encoder, "encoder")

    from kpa_spark.cli.session import spark_session
    from kpa_spark.io.datasets import read_argq, read_labelled_pairs

    with spark_session() as spark:
        if model in ("encoder", "roberta"):
            data = read_labelled_pairs(spark, arguments.data, "train")
        else:
            data = read_argq(spark, arguments.data)

    from kpa_spark.stages.worker import Worker
    from kpa_spark.training.argq import train_quality, train_stance
    from kpa_spark.training.encoder import train_encoder
    from kpa_spark.training.roberta import train_roberta

    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create {out}: {error.strerror}. Name another --out.") from error
    device = Worker(arguments.device).choose_device()
    log.info(f"train {model} on {device.name}")
    if model == "roberta":
        train_roberta(data, encoder, out, recipe, device)
    else:
        trainers = {"encoder": train_encoder, "stance": train_stance, "quality": train_quality}
        trainers[model](data, out, recipe, device)
    print(f"The model is in {out}")
