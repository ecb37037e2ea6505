"""Model-written training texts. The README in this folder says what each file holds."""

from pathlib import Path

import pandas as pd

_FOLDER = Path(__file__).parent


def lines(name: str) -> list[str]:
    return (_FOLDER / f"{name}.txt").read_text(encoding="utf-8").splitlines()


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(_FOLDER / f"{name}.csv", keep_default_na=False)
