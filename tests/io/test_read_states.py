"""From labels and measurements to states."""

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gibbsfield.errors import InputError
from gibbsfield.io.readers import read_fields
from gibbsfield.io.readers.keywords import ReadingKeywords
from gibbsfield.io.reading_options import ReadingOptions
from gibbsfield.model.states import Interval


@pytest.fixture(params=["npy", "txt"])
def read(request, tmp_path):
    def read(values, states, **options):
        path = tmp_path / f"a.{request.param}"
        (np.save if request.param == "npy" else np.savetxt)(path, values)
        return read_fields(path, states=states, dim=1, **options).arrays["a"]

    return read


@pytest.mark.parametrize(
    ("states", "options", "expected"),
    [
        ([-1, 1], {"threshold": 4}, [1, -1, nan, -1, -1, 1, nan, -1]),
        ([-1, 1], {"threshold": "0"}, [1, 1, nan, 1, 1, 1, nan, 1]),
        ([-1, 1], {"threshold": "median"}, [1, -1, nan, 1, -1, 1, nan, -1]),
        ([0, 1, 2], {"bins": 3}, [2, 0, nan, 1, 0, 2, nan, 1]),
        ([0, 1, 2], {"bins": [1, 4.5]}, [2, 0, nan, 1, 1, 2, nan, 1]),
        (None, {}, [9, 1, nan, 4, 2, 5, nan, 3]),
        (None, {"rescale": (1, 9), "thin": 2}, [1, nan, 0.125, nan]),
        ([0.1, 1, 2, 3, 4, 5], {"labels": [9, "5", 4.0, 3, 2, 1]}, [0.1, 5, nan, 2, 4, 1, nan, 3]),
    ],
)
def test_conversions(read, states, options, expected):
    field = read([9, 1, nan, 4, 2, 5, -99, 3], states, missing=[-99], **options)
    assert_array_equal(field, expected)


def test_types_are_compact_and_exact(read):
    assert read([1, -1], [-1, 1]).dtype == np.int8
    assert read([1, nan], [-1, 1]).dtype == np.float32
    assert read([1000, 0], [0, 1000]).tolist() == [1000, 0]


@pytest.mark.parametrize(
    ("states", "options", "message"),
    [
        ([-1, 1], {}, "is not among the states '-1', '1'.*--labels"),
        ([0, 1], {"labels": ["a"]}, "1 classes, but the model has 2"),
        ([0, 1], {"labels": ["a", "a"]}, "two meanings"),
        ([0, 1], {"labels": [0, 1], "missing": [0]}, "two meanings"),
        ([0, 1], {"labels": [0, 1], "threshold": 0}, "exclude each other"),
        ([0, 1], {"threshold": "mean"}, "a number or 'median'"),
        ([0, 1], {"threshold": "median"}, "so many values equal 1"),
        ([0, 1, 2], {"threshold": 0}, "2 classes, but the model has 3"),
        ([0, 1, 2], {"bins": [2, 1]}, "increasing"),
        ([0, 1], {"rescale": (0, 1)}, "does not apply to discrete"),
        (None, {"bins": 2}, "does not apply to continuous"),
        (None, {"rescale": (0, 0.5)}, "outside --rescale"),
        (None, {"rescale": (0, 1, 2)}, "two numbers"),
        (None, {"thin": 0}, "--thin"),
        (None, {"coords": ["a", "b"]}, "dimension 1"),
        (None, {"select": ["a"]}, "--select does not apply"),
    ],
)
def test_refusals(read, states, options, message):
    with pytest.raises(InputError, match=message):
        read([1, 0, 1], states, **options)


def test_an_interval_stands_for_continuous_states(read):
    assert_array_equal(read([0.25, nan, 1], Interval(0, 1)), [0.25, nan, 1])


def test_a_type_checker_knows_each_option():
    assert list(ReadingKeywords.__annotations__) == list(ReadingOptions.model_fields)
