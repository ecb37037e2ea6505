"""A survey's summary as a whole process, start-up included, beside BERTopic with its defaults.

python benchmarks/whole.py DATA/austin/sample_2016.csv
"""

import argparse
import sys
import tempfile
from pathlib import Path

from process import KPA, measure

_BERTOPIC = """
import sys, pandas, bertopic
model = bertopic.BERTopic(embedding_model="sentence-transformers/all-MiniLM-L6-v2")
model.fit_transform(list(pandas.read_csv(sys.argv[1])["text"]))
print(model.get_topic_info())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a CSV file with the column text")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a new folder to keep the runs in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.out or Path(scratch)
        # Its first run after an install takes far longer, since it fills numba's cache.
        figures = {
            name: measure([sys.executable, "-c", _BERTOPIC, arguments.input])
            for name in ("BERTopic, warming up", "BERTopic")
        }
        for profile in ("fast", "balanced"):
            flags = ["--profile", profile, "--out", out / profile]
            figures[profile] = measure([KPA, "summarize", arguments.input, *flags])
    for name, (seconds, memory) in figures.items():
        ratio = seconds / figures["BERTopic"][0]
        print(f"{name:22}{seconds:6.0f} s{ratio:6.2f} times BERTopic's{memory:6.1f} GB")


if __name__ == "__main__":
    main()
