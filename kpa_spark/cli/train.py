"""`kpa train`."""

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE, open_model
from kpa_spark.training.recipe import RECIPES, Recipe, load_recipe

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_EXAMPLES = """\
examples:
  kpa train --data labels.csv --out models/mine
  kpa train conf/train/paper-roberta.toml --data data/argkp2021 --out models/paper-roberta

After an interruption, the same command goes on from its checkpoint.
"""
_CHANGES = {"base": str, "epochs": int, "learning_rate": float, "batch_size": int, "seed": int}


def add_commands(commands: Any) -> None:
    summary = "train a matcher on your labels, or any shipped model again"
    parser = commands.add_parser(
        "train",
        help=summary,
        description=summary,
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=_run)
    add = parser.add_argument
    add(
        "recipe",
        nargs="?",
        default="own",
        metavar="RECIPE",
        help=f"a TOML file, or one of {', '.join(RECIPES)} (default: own, which goes on from the "
        "shipped RoBERTa)",
    )
    add(
        "--data",
        required=True,
        help="a table of argument, key_point and label, or a folder with arguments_train.csv, "
        "key_points_train.csv and labels_train.csv; for stance and quality, ArgQ's CSV file",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder for the model")
    add("--lessons", metavar="FILE", help="also learn from this file of `kpa data lessons`")
    add("--encoder", default="encoder", metavar="DIR", help="the encoder that a matcher works with")
    for name, kind in _CHANGES.items():
        add("--" + name.replace("_", "-"), type=kind, help="in place of the recipe's")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")


def _run(arguments: argparse.Namespace) -> None:
    changes = {name: value for name in _CHANGES if (value := getattr(arguments, name)) is not None}
    recipe, encoder = (
        load_recipe(arguments.recipe, changes),
        open_model(arguments.encoder, "encoder"),
    )
    if recipe.start:
        recipe = recipe.model_copy(update={"base": open_model(recipe.start, recipe.kind).base})
    _check_out(arguments.out)
    data, lessons = _read(recipe, arguments)

    from kpa_spark.run import digest
    from kpa_spark.stages.worker import Worker
    from kpa_spark.training.argq import train_quality, train_stance
    from kpa_spark.training.checkpoint import Checkpoint
    from kpa_spark.training.encoder import train_encoder
    from kpa_spark.training.loop import Training
    from kpa_spark.training.matcher import train_matcher

    device = Worker(arguments.device).choose_device()
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot create {arguments.out}: {error.strerror}. Name another --out."
        ) from error
    tables = [t.drop(columns=["file", "line"], errors="ignore").to_csv() for t in (data, lessons)]
    fingerprint = digest([recipe.model_dump(), encoder.fingerprint, tables])
    training = Training(recipe, device, Checkpoint(arguments.out, fingerprint))
    log.info(f"train {recipe.base} on {device.name}")
    if recipe.kind == "cross-encoder":
        train_matcher(data, lessons, encoder, training)
    elif recipe.kind == "encoder":
        train_encoder(data, lessons, training)
    else:
        (train_stance if recipe.kind == "stance" else train_quality)(data, training)
    print(f"The model is in {arguments.out}")


def _check_out(out: Path) -> None:
    """Only an empty folder will do, or what an interrupted training left."""
    names = {path.name for path in out.iterdir()} if out.is_dir() else set()
    interrupted = any(name.startswith("checkpoint.") for name in names) and all(
        name.startswith("checkpoint.") or name in (WEIGHTS_FILE, "encoder") for name in names
    )
    if out.is_file() or (names and not interrupted):
        raise InputError(f"{out} is not an empty folder. Name a new one with --out.")


def _read(recipe: Recipe, arguments: argparse.Namespace) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    from kpa_spark.cli.session import spark_session
    from kpa_spark.io.datasets import read_argq
    from kpa_spark.io.labels import read_labelled_pairs

    matches = recipe.kind in ("encoder", "cross-encoder")
    if arguments.lessons and not matches:
        raise InputError(f"A {recipe.kind} model takes no lessons. Drop --lessons.")
    with spark_session() as spark:
        if not matches:
            return (data := read_argq(spark, arguments.data)), data[:0]
        data = read_labelled_pairs(spark, arguments.data, "train")
        given = arguments.lessons
        return data, read_labelled_pairs(spark, given, "train") if given else data[:0]
