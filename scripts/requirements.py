"""Print the package's dependencies but PySpark, for a platform that brings its own."""

import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    print(*(own for own in project["dependencies"] if not own.startswith("pyspark")), sep="\n")
