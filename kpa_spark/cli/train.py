"""`kpa train`."""

import argparse
from pathlib import Path
from typing import Any

from kpa_spark.errors import InputError
from kpa_spark.models.folder import WEIGHTS_FILE, open_model
from kpa_spark.training.recipe import RECIPES, Recipe, load_recipe

_EXAMPLES = """\
examples:
  kpa train --data labels.csv --out models/mine
  kpa train conf/train/paper-roberta.toml --data data/argkp2021 --out models/paper-roberta
  kpa train secovarc --data data/arct/train-full.txt --dev data/arct/dev-full.txt --out models/s

After an interruption, the same command goes on from its checkpoint.
"""
_CHANGES = {"base": str, "epochs": int, "learning_rate": float, "batch_size": int, "seed": int}
_SECOVARC_CHANGES: dict[str, dict[str, Any]] = {
    "pooling": {"choices": ["max", "last", "mean"], "help": "(default: max, and mean for bow)"},
    "heuristics": {"action": argparse.BooleanOptionalAction, "help": "the two joint features"},
    "encoder_learning_rate": {"type": float, "metavar": "N", "help": "above 0 tunes a hub encoder"},
    "glove": {"metavar": "FILE", "help": "GloVe's vectors, for --base cove, bilstm or bow"},
    "cove": {"metavar": "FILE", "help": "CoVe's weights, for --base cove"},
}
_SCORER_KINDS = ("secovarc", "warrant-cross-encoder")
_WARRANT_KINDS = (*_SCORER_KINDS, "warrant-writer")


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
        action="append",
        help="a table of argument, key_point and label, or a folder of a coded set or of ArgKP; "
        "for stance also ArgQ's CSV file, and for quality that alone; for warrants, a labelled "
        "table as ARCT's. Repeat it to learn from several sets.",
    )
    add("--out", required=True, type=Path, metavar="DIR", help="a new folder for the model")
    add("--lessons", metavar="FILE", help="also learn from this file of `kpa data lessons`")
    add("--encoder", default="encoder", metavar="DIR", help="the encoder that a matcher works with")
    for name, kind in _CHANGES.items():
        add("--" + name.replace("_", "-"), type=kind, help="in place of the recipe's")
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")

    add = parser.add_argument_group("warrant scorers").add_argument
    measured = (
        "tables to measure on; the first chooses the paper's epoch (default: held-out debates)"
    )
    add("--dev", nargs="+", default=[], metavar="FILE", help=measured)
    add("--seeds", type=int, default=1, metavar="N", help="train N models, into DIR/seed-0 and on")
    for name, details in _SECOVARC_CHANGES.items():
        add("--" + name.replace("_", "-"), **details)


def _run(arguments: argparse.Namespace) -> None:
    given = {name: getattr(arguments, name) for name in _CHANGES | _SECOVARC_CHANGES}
    recipe = load_recipe(arguments.recipe, {n: v for n, v in given.items() if v is not None})
    encoder = open_model(arguments.encoder, "encoder")
    if isinstance(recipe, Recipe) and recipe.start:
        start = open_model(recipe.start, recipe.kind)
        rank = start.spec.get("recipe", {}).get("rank", recipe.rank)
        recipe = recipe.model_copy(update={"base": start.base, "rank": rank})
    if arguments.lessons and recipe.kind not in ("encoder", "cross-encoder"):
        raise InputError(f"A {recipe.kind} model takes no lessons. Drop --lessons.")
    if recipe.kind not in _SCORER_KINDS and (arguments.dev or arguments.seeds != 1):
        raise InputError("--dev and --seeds are for warrant scorers. Drop them.")
    if recipe.kind in _WARRANT_KINDS and len(arguments.data) > 1:
        raise InputError("A warrant model learns from one table. Pass --data once.")
    if arguments.seeds < 1:
        raise InputError(f"--seeds is {arguments.seeds}. Pass 1 or more.")
    seeds = range(recipe.seed, recipe.seed + arguments.seeds)
    folders = {s: arguments.out / (f"seed-{s}" if len(seeds) > 1 else "") for s in seeds}
    for folder in folders.values():
        _check_out(folder)

    from kpa_spark.cli import train_models

    if isinstance(recipe, Recipe) and recipe.kind not in _WARRANT_KINDS:
        train_models.train_on_arguments(recipe, encoder, arguments)
    else:
        train_models.train_on_warrants(recipe, folders, arguments)
    print(f"The {'models are' if len(seeds) > 1 else 'model is'} in {arguments.out}")


def _check_out(out: Path) -> None:
    """Only an empty folder will do, or what an interrupted training left."""
    names = {path.name for path in out.iterdir()} if out.is_dir() else set()
    interrupted = any(name.startswith("checkpoint.") for name in names) and all(
        name.startswith("checkpoint.") or name in (WEIGHTS_FILE, "encoder") for name in names
    )
    if out.is_file() or (names and not interrupted):
        raise InputError(f"{out} is not an empty folder. Name a new one with --out.")
