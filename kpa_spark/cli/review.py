"""`kpa review` and `kpa audit`."""

import argparse
from typing import Any

from kpa_spark.cli.flags import add_command
from kpa_spark.errors import InputError, require_extra

_EXAMPLES = """\
examples:
  kpa review runs/survey
  kpa review runs/survey --apply edits.csv --out runs/edited
  kpa audit runs/edited --size 100 --out sample
  kpa audit runs/edited --codes sample/audit.csv --out runs/audited
"""


def add_commands(commands: Any) -> None:
    summary = "edit and audit a run's key points in the browser, or apply a file of edits"
    review = add_command(commands, "review", summary, _EXAMPLES)
    review.set_defaults(run=_review)
    review.add_argument("--port", type=int, default=0, metavar="N", help="default: a free one")
    review.add_argument("--apply", metavar="FILE", help="make these edits, without the page")

    summary = "draw a sample for a person to code, or correct a run's counts by their codes"
    audit = add_command(commands, "audit", summary, _EXAMPLES)
    audit.set_defaults(run=_audit)
    step = audit.add_mutually_exclusive_group(required=True)
    step.add_argument("--size", type=int, metavar="N", help="draw so many of each topic and stance")
    step.add_argument("--codes", metavar="FILE", help="the sample, with its codes filled in")
    audit.add_argument("--seed", type=int, default=0, metavar="N", help="draws another sample")
    for parser in (review, audit):
        add = parser.add_argument
        add("folder", metavar="RUN", help="the --out of summarize or match, on this machine")
        add("--out", required=parser is audit, metavar="DIR", help="the folder to write")
        add("--overwrite", action="store_true", help="replace an earlier result in DIR")


def _review(arguments: argparse.Namespace) -> None:
    if arguments.apply and not arguments.out:
        raise InputError("Name the folder for the edited run with --out DIR.")
    if arguments.apply:
        from kpa_spark.review.commands import apply_edits

        print(apply_edits(arguments.folder, arguments.apply, arguments.out, arguments.overwrite))
        return
    require_extra("review", "The review page")
    from kpa_spark.review.desk import Desk
    from kpa_spark.review.server import serve

    serve(Desk(arguments.folder, arguments.out, arguments.overwrite), arguments.port)


def _audit(arguments: argparse.Namespace) -> None:
    from kpa_spark.review.commands import apply_codes, write_sample

    run, out, overwrite = arguments.folder, arguments.out, arguments.overwrite
    if arguments.codes:
        print(apply_codes(run, arguments.codes, out, overwrite))
    else:
        print(write_sample(run, arguments.size, arguments.seed, out, overwrite))
