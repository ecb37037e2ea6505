"""spark-submit [spark options] jobs/warrants.py, with the arguments of `kpa warrants`."""

import sys

from kpa_spark.cli import main

if __name__ == "__main__":
    sys.exit(main(["warrants", *sys.argv[1:]]))
