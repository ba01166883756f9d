"""Frames as CSV files."""

import os

import pandas as pd

from gibbsfield.io.atomic import replacing


def write_csv(frame: pd.DataFrame, stem: str | os.PathLike[str]) -> None:
    with replacing(f"{os.fspath(stem)}.csv") as partial:
        frame.to_csv(partial, index=False, float_format="%.10g", lineterminator="\n")
