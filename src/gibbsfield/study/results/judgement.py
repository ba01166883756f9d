"""The verdict on a run: do the simulated limits agree with the theory?"""

from collections.abc import Iterable
from statistics import NormalDist
from textwrap import shorten

import numpy as np
import pandas as pd

from gibbsfield.io.text_tables import with_error
from gibbsfield.study.results.frames import asymptotic_variance
from gibbsfield.study.results.summary import Pathlike, load

FAMILY_LEVEL = 0.001  # the chance that a correct run fails
_NAMED = 5


def threshold(comparisons: int) -> float:
    """Šidák's bound on |z|, which holds for normal errors however they are correlated."""
    each = -np.expm1(np.log1p(-FAMILY_LEVEL) / comparisons)
    return -NormalDist().inv_cdf(each / 2)


def _describe(row: pd.Series) -> str:
    rough = row.theory_error > row.mcse / 10
    theory = with_error(row.theory, row.theory_error if rough else 0)
    return (
        f"  {row.study}, {shorten(row.theta, 50, placeholder=' ...')}, {row.statistic}, "
        f"{row.estimator}: simulated {with_error(row.simulated, row.mcse)}, "
        f"theory {theory}, z = {row.z:+.2f}"
    )


def judge(table: pd.DataFrame) -> tuple[bool, str]:
    """Judge the rows of the table of asymptotic variances."""
    judged, notes = table[table.judged], table.note[~table.judged].value_counts()
    if judged.empty:
        passed, lines = True, ["NOT JUDGED: no simulated limit can be held to the theory."]
    else:
        # A limit that could not be computed is the worst of mismatches.
        size = judged.z.abs().fillna(np.inf).sort_values(ascending=False, kind="stable")
        bound = threshold(len(judged))
        failures = int((size > bound).sum())
        passed, precision = not failures, judged.mcse / judged.theory
        lines = [
            f"PASS: all {len(judged)} simulated limits of |V|·Var agree with the theory."
            if passed
            else f"FAIL: {failures} of {len(judged)} simulated limits of |V|·Var differ from "
            "the theory.",
            f"Threshold |z| ≤ {bound:.2f} (Šidák, family level {FAMILY_LEVEL:.1%}). Standard "
            f"errors: median {precision.median():.1%}, largest {precision.max():.1%}.",
            "Largest |z|:",
            *(_describe(judged.loc[i]) for i in size.index[: min(failures, _NAMED) or 1]),
        ]
    if len(notes):
        lines.append(f"Not judged: {', '.join(f'{n} ({note})' for note, n in notes.items())}.")
    return passed, "\n".join(lines) + "\n"


def verdict(summary_paths: Iterable[Pathlike]) -> tuple[bool, str]:
    """Whether the run passed, and a few lines that say why."""
    tables = [asymptotic_variance(load(path)) for path in summary_paths]
    if not tables:
        return True, "NOT JUDGED: the config has no studies.\n"
    return judge(pd.concat(tables, ignore_index=True))
