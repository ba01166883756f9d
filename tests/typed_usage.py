"""A user's program, which mypy checks with the package. It is never run.

A line marked `type: ignore` is a mistake, and mypy fails if it no longer finds that mistake.
"""

from pathlib import Path
from typing import assert_type

import numpy as np
import xarray as xr

import gibbsfield as gf

model = gf.Model(states=[-1, 1], potential={"field": "x[0,0]", "coupling": "x[0,0]*x[0,1]"})
statistics = {"diagonal": "x[0,0]*x[1,1]"}

assert_type(gf.__version__, str)
assert_type(gf.potts(q=3), gf.Model)
assert_type(gf.Model(gf.Interval(0, 1), ["x[0]", "x[0]*x[1]"]).gamma([0.5, 1]), float)
assert_type(gf.as_function("x[0]"), gf.LocalFunction)
assert_type(gf.equivalent("x[0]", "x[1]", [0, 1]), bool)

assert_type(gf.theory(model, [0.05, 0.2], statistics), xr.Dataset)
assert_type(gf.theory("ising", {"coupling": 0.2}, "x[0,0]", tolerance=1e-3), xr.Dataset)
fields = gf.sample("potts(4)", np.zeros(4), (64, 64), replicates=10, seed=1)
assert_type(fields, xr.DataArray)
found = gf.estimate(model, fields, ["x[0,0]"], estimators=["empirical", "plugin"], level=0.9)
assert_type(found, xr.Dataset)
gf.theory(gf.Model(np.arange(2), ["x[0]", "x[0]*x[1]"]), found["theta"])
assert_type(gf.compare(["ising", "second_order"], [[1, -1], [1, 1]]), xr.Dataset)

read = gf.read_fields(
    Path("plots.tsv"),
    states=model.states,
    dim=2,
    coords=["row", "col"],
    where={"date": 2},
    labels=[[41, 42], 11],
)
assert_type(read.arrays, dict[str, np.ndarray])


@gf.estimator(caveat="Half of the model's bias remains.")
def halfway(batch: gf.Batch) -> gf.Estimate:
    assert_type(batch.random, np.random.Generator)
    return gf.Estimate((batch.value("empirical") + batch.value("efficient")) / 2)


gf.estimate(model, np.ones((8, 8)), statistics, estimators=["empirical", halfway])

gf.estimat(model, fields, statistics)  # type: ignore[attr-defined]
gf.sample(model, [0, 0.2], (8, 8), replicate=10)  # type: ignore[call-arg]
gf.sample(model, [0, 0.2], (8, 8), seed="1")  # type: ignore[arg-type]
gf.read_fields("plots.tsv", states=[0, 1], dim=2, coordinates=["row"])  # type: ignore[call-arg]
gf.ising(dimension=3)  # type: ignore[call-arg]
