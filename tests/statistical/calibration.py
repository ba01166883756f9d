"""Are the errors of the simulated limits honest at 0.1%? This takes about six minutes of one core.

    python tests/statistical/calibration.py [FOLDER]

It runs studies at random θ, and holds their limits to the theory. Rows at one θ share their fields,
so one row of each θ makes the independent sample. FOLDER keeps the datasets, for a second look.
The exit status is 1 if z is not standard normal, or if an error of 1% goes unnoticed.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

sys.path.insert(0, str(Path(__file__).parents[1]))

from study.in_process import make

from gibbsfield.study.presentation.tables import asymptotic_variance
from gibbsfield.study.summary import load, summarise
from gibbsfield.study.verdict import judge, threshold

LEVEL = 0.001
CHAIN = {
    "model": "ising(dim=1)",
    "statistics": {"spin": "x[0]", "lag_two": "x[0]*x[2]"},
    "sides": [1024, 32768],
    "replicates": [1024, 1536],
}
THREE_STATES = CHAIN | {
    "model": "potts(3, dim=1)",
    "statistics": {"equal": "x[0]==x[2]", "rising": "x[0]<x[1] and x[1]<x[2]"},
}
PLANE = {
    "model": "ising",
    "statistics": {
        "spin": "x[0,0]",
        "diagonal": "x[0,0]*x[1,1]",
        "plaquette": "x[0,0]*x[0,1]*x[1,0]*x[1,1]",
    },
    "sides": [24, 96, 768],
    "replicates": [4096, 4096, 448],
    "tolerance": 1e-4,
}
# An estimator that claims the empirical one's limit, and has 1% more variance.
WASTEFUL = """
import gibbsfield as gf
from gibbsfield.estimators.empirical import empirical


@gf.estimator(limit=empirical.traits.limit, fits_model=False, lost_spans=(1, 0))
def wasteful(batch):
    spins = 2 * batch.observed.data.astype("int8") - 1
    return spins[:, : round(spins.shape[1] / 1.01)].mean(axis=1, keepdims=True)
"""


def random_thetas(random, count, field, couplings, name="field"):
    fields = random.uniform(-field, field, count)
    signed = random.uniform(*couplings, count) * random.choice([-1, 1], count)
    return [{name: h, "coupling": c} for h, c in np.round([fields, signed], 4).T.tolist()]


def studies():
    random = np.random.default_rng(0)
    yield "chain", CHAIN | {"theta": random_thetas(random, 140, 0.4, (0.15, 0.7))}
    yield (
        "potts_chain",
        THREE_STATES | {"theta": random_thetas(random, 40, 0.4, (0.3, 1), "state1")},
    )
    yield "weak_plane", PLANE | {"theta": random_thetas(random, 10, 0.3, (0.08, 0.15))}
    # γ is 0.94 to 0.96. The dependence reaches further, so the same error takes more fields.
    strong = {"theta": random_thetas(random, 10, 0.05, (0.255, 0.26))}
    yield "strong_plane", PLANE | strong | {"replicates": [8192, 8192, 896]}


def rows_of(folder, study):
    """The table of limits, from the dataset in `folder` if there is one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "methods.py").write_text(WASTEFUL)
    kept = folder / "kept.nc"
    if not kept.exists():
        make(folder, study | {"intervals": 0, "show": []}).rename(kept)
    summarise(kept, folder / "summary.nc")
    return asymptotic_variance(load(folder / "summary.nc"))


def one_row_a_theta(rows):
    """Each statistic and estimator in turn."""
    groups = rows.groupby("theta", sort=False)
    return rows[groups.cumcount() == groups.ngroup() % groups.theta.transform("size")]


def is_standard_normal(z):
    """Whether the mean and the mean square both pass a two-sided test."""
    squares = stats.chi2.cdf((z**2).sum(), len(z))
    mean = stats.norm.cdf(z.sum() / len(z) ** 0.5)
    return all(LEVEL / 2 < each < 1 - LEVEL / 2 for each in (mean, squares))


def with_wrong_theory(rows, factor):
    theory = factor * rows.theory
    z = (rows.simulated - theory) / np.hypot(rows.mcse, rows.theory_error)
    return rows.assign(theory=theory, z=z)


def describe(name, rows):
    error = (rows.mcse / rows.theory).median()
    plain = (rows.plain_mcse / rows.theory).median()
    print(
        f"{name}: {len(rows)} rows, median error {error:.3%} (plain {plain:.1%}); z has mean "
        f"{rows.z.mean():+.2f}, spread {rows.z.std():.2f}, largest size {rows.z.abs().max():.2f}",
        flush=True,
    )


def main(folder):
    tables = []
    for name, study in studies():
        tables.append(rows_of(folder / name, study))
        describe(name, tables[-1])
    every = pd.concat(tables, ignore_index=True)
    independent = pd.concat(map(one_row_a_theta, tables), ignore_index=True)
    describe("independent", independent)
    right = judge(every)
    print(right.text)

    noticed = []
    for factor in (0.99, 1.01):
        wrong = with_wrong_theory(independent, factor)
        share = (wrong.z.abs() > threshold(len(wrong))).mean()
        print(f"With the theory times {factor}, {share:.1%} of the rows fail.")
        noticed.append(not judge(wrong).passed)
    wasteful = CHAIN | {
        "theta": {"field": 0.1, "coupling": 0.2},
        "statistics": {"spin": "x[0]"},
        "estimators": ["empirical", "methods:wasteful"],
        "sides": [101, 1010],
        "replicates": [50_000, 100_000],
    }
    found = judge(rows_of(folder / "wasteful", wasteful))
    print(found.text)
    noticed.append(not found.passed)
    return right.passed and is_standard_normal(independent.z) and all(noticed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(sys.argv[1] if sys.argv[1:] else scratch)))
