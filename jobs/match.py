"""spark-submit [spark options] jobs/match.py, with the arguments of `kpa match`."""

import sys

from kpa_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["match", *sys.argv[1:]]))
