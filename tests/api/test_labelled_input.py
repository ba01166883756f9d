"""Names, dimensions and masks on Python inputs are honoured, or refused by name."""

from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy import nan
from numpy.testing import assert_array_equal

import gibbsfield as gf
from gibbsfield.api.data import Data

ISING = gf.ising()
NAMED = pd.Series({"coupling": 0.2, "field": 0.05})
# Unlike a diagonal, this changes when the axes are swapped.
ALONG_ROWS = "x[0,0]*x[0,1]"


def means(data, model=ISING, statistics=ALONG_ROWS, **options):
    return gf.estimate(
        model, data, statistics, estimators=["empirical"], intervals=False, **options
    )


@pytest.fixture(scope="module")
def tori():
    return gf.sample(ISING, [0.05, 0.2], (12, 10), replicates=3, seed=1, boundary="periodic")


@pytest.mark.parametrize(
    "theta",
    [
        NAMED,
        NAMED.to_dict(),
        NAMED.to_frame("fit"),
        NAMED.to_frame("fit").T,
        NAMED.to_frame().T.to_records(index=False)[0],
        NAMED.to_xarray(),
        NAMED.to_xarray().expand_dims(replicate=[7]),
        NAMED.to_xarray().drop_indexes("index"),
        xr.Dataset(NAMED.to_dict()),
        namedtuple("Theta", NAMED.index)(*NAMED),
        pd.Series([0.05, 0.2]),
        xr.DataArray([0.05, 0.2]),
    ],
)
def test_theta_goes_by_its_names(theta):
    assert ISING.vector(theta).tolist() == [0.05, 0.2]


def test_each_verb_reads_a_named_theta():
    assert ISING.gamma(NAMED) == ISING.gamma([0.05, 0.2]) != ISING.gamma([0.2, 0.05])
    assert list(gf.sample(ISING, NAMED, (4, 4), seed=1).attrs["theta"]) == [0.05, 0.2]
    assert gf.theory("ising(dim=1)", NAMED)["theta"].values.tolist() == [0.05, 0.2]


@pytest.mark.parametrize(
    ("theta", "cause"),
    [
        (NAMED.rename({"field": "h"}), "got the names coupling, h"),
        (pd.Series([0.2, 0.05], [1, 0]), "got the names 1, 0"),
        (pd.Series([0.1, 0.2, 0.3], ["field", "coupling", "field"]), "'field' is given twice"),
        (pd.DataFrame([NAMED, NAMED]), r"shape \(2, 2\)"),
        (np.ma.array([0.1, 0.2], mask=[0, 1]), "2 finite numbers"),
    ],
)
def test_refused_theta(theta, cause):
    with pytest.raises(gf.InputError, match=cause):
        ISING.vector(theta)


def test_named_axes_may_stand_in_any_order(tori):
    expected = means(tori.values, boundary="periodic")["value"]
    for data in (
        tori.transpose(..., "replicate"),
        tori.transpose("axis1", "replicate", "axis0"),
        tori.rename(replicate="year").T,
        tori.rename(axis0="y", axis1="x").transpose("y", "replicate", "x"),
        tori.to_dataset(),
        [torus.T for torus in tori],
    ):
        assert_array_equal(means(data)["value"], expected)


def test_only_a_whole_torus_is_periodic(tori):
    torus = tori[0]
    for whole in torus, torus.T, torus[::-1], tori[1:]:
        assert means(whole).attrs["boundary"] == "periodic"
    for part in torus[:6, :6], torus[::2], torus.pad(axis0=1), [tori[0, :6], tori[1, :6]]:
        assert means(part).attrs["boundary"] == "infinite"


def test_masks_count_at_any_depth(tori):
    masked = np.ma.array(tori.values[0], mask=np.arange(120).reshape(12, 10) < 30)
    expected = means(masked.astype(float).filled(nan))["value"].item()
    nullable = pd.DataFrame(masked).astype("Int8")
    cells = [[masked[i, j] for j in range(10)] for i in range(12)]
    for data in masked, [masked, masked], list(masked), cells, nullable, masked.tolist():
        found = means(data)
        assert set(found["sites"].values.flat) == {90}
        assert set(found["value"].values.flat) == {expected}
    assert means({"a": masked, "b": [masked]}, pool=True)["sites"] == 180


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tori: tori.isel(axis0=0), "besides 'replicate'"),
        (lambda tori: tori.rename(replicate="axis2"), "lattice has 2"),
        (lambda tori: xr.Dataset({"a": tori, "b": tori}), r"several named fields \(a, b\)"),
        (lambda tori: {"a": tori[0]}, "pool=True"),
        (lambda tori: tori[0].to_pandas().drop(index=4), "'axis0' are not evenly spaced"),
        (lambda tori: tori[0].to_pandas()[[0, 2, 1, 3]], "'axis1' are not evenly spaced"),
        (lambda tori: tori[0].to_series(), "unstack"),
        (lambda tori: tori[0] * 1j, "state values"),
    ],
)
def test_refused_data(tori, change, cause):
    with pytest.raises(gf.InputError, match=cause):
        means(change(tori))


@pytest.mark.parametrize("frequency", ["D", "B", "MS"])
def test_a_series_in_time_may_have_no_gap(frequency):
    series = pd.Series([1, -1] * 10, pd.date_range("2020", periods=20, freq=frequency))
    assert means(series, "ising(dim=1)", "x[0]*x[1]")["value"].item() == -1
    with pytest.raises(gf.InputError, match="not evenly spaced"):
        means(series.drop(series.index[7]), "ising(dim=1)", "x[0]*x[1]")


def test_pooled_fields_keep_their_names_and_places():
    def pooled(data):
        return Data(gf.ising(dim=1), data, None, True, np.array([1])).pooled

    (first, place), (second, later) = pooled({"a": [1, 1, -1], "b": [1, -1]})
    assert (first, second, place) == ("a", "b", slice(0, 3))
    assert later.stop - later.start == 2
    assert later.start > place.stop
    frame = pd.DataFrame([[1, -1], [1, 1]], ["ann", "bo"])
    for data in frame, frame.T.rename_axis(columns="replicate"), frame.T.to_xarray():
        assert [name for name, _ in pooled(data)] == ["ann", "bo"]
    with pytest.raises(gf.InputError, match="'ann' is given twice"):
        pooled(frame.set_axis(["ann", "ann"]))


def test_distinct_callables_stay_distinct():
    is_one = gf.LocalFunction.from_callable([(0,)], lambda x: x == 1)
    is_two = gf.LocalFunction.from_callable([(0,)], lambda x: x == 2)
    model = gf.Model([0, 1, 2], [is_one, is_two])
    assert len(model.parameters) == 2
    found = means([0, 1, 2, 2], model, [is_one, is_two])
    assert found["value"].values.tolist() == [[0.25, 0.5]]


def test_functions_keep_the_names_of_a_series():
    functions = pd.Series({"up": "x[0]", "pair": "x[0]*x[1]"})
    model = gf.Model([-1, 1], functions)
    assert model.parameters == list(model.statistics(functions.to_xarray())) == ["up", "pair"]


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        (None, "got None"),
        (np.sign, "callable sign does not say which sites"),
        ({"a": np.sign}, "from_callable"),
        (["x[0,0]", "x[0,0]"], r"'x\[0,0\]' is given twice"),
        ({1: "x[0,0]", "1": "x[0,1]"}, "'1' is given twice"),
        ({"x[0,0]", ALONG_ROWS}, "in a list"),
    ],
)
def test_refused_functions(functions, cause):
    with pytest.raises(gf.InputError, match=cause):
        ISING.statistics(functions)
    with pytest.raises(gf.InputError, match=cause):
        gf.Model([-1, 1], functions)


def test_a_labelled_table_is_not_read_by_position():
    with pytest.raises(gf.InputError, match="neither labels"):
        gf.LocalFunction.from_table([(0,)], pd.Series({1: 5.0, -1: 2.0}))


def test_replicates_keep_their_labels(tori):
    assert means(tori.assign_coords(replicate=list("abc")).T)["replicate"].values.tolist() == [
        *"abc"
    ]


def test_compare_and_estimate_density_read_labels_too():
    random = np.random.default_rng(1)
    signs = pd.Series(random.choice([-1, 1], 50))
    models = pd.Series({"chain": "ising(dim=1)"})
    assert gf.compare(models, signs)["model"].values.tolist() == ["chain"]
    with pytest.raises(gf.InputError, match="not evenly spaced"):
        gf.compare(models, signs.drop(7))

    values = np.ma.masked_greater(random.random((12, 10)), 0.8)
    pair = [(0, 0), (0, 1)]
    expected = gf.estimate_density(values.filled(nan), pair).coefficients
    for data in values, list(values), xr.DataArray(values, dims=("axis0", "axis1")).T:
        assert_array_equal(gf.estimate_density(data, pair).coefficients, expected)
