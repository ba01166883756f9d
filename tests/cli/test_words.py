"""What is typed as an option, and how numbers are written."""

import pytest
from numpy import nan

from gibbsfield.cli import words
from gibbsfield.cli.console import with_error


@pytest.mark.parametrize(
    ("text", "theta"),
    [
        ("-0.05,2e-1", [-0.05, 0.2]),
        (" −1 , 2 ", [-1, 2]),
        ("b = -1, a=2", {"b": -1, "a": 2}),
        ("field=0 coupling=0.2", {"field": 0, "coupling": 0.2}),
    ],
)
def test_theta(text, theta):
    assert words.theta(text) == theta


@pytest.mark.parametrize(
    "expression", ["x[0]==1", "1==x[0]", "1<=x[0]", "1 != x[0]", "0>=x[0]", "x[0]=1", "x [0]=1"]
)
def test_a_comparison_is_no_name(expression):
    assert words.statistics([expression]) == {expression: expression}
    assert words.statistics([f"max[b] 1 = {expression}"]) == {"max[b] 1": expression}


def test_lists():
    assert words.split('-1, "a,b",c ') == ["-1", "a,b", "c"]
    assert (words.bins("3"), words.bins("3.0"), words.bins("1,2")) == (3, ["3.0"], ["1", "2"])
    assert words.shape("14×179") == words.shape("14, 179") == (14, 179)
    assert words.estimators(["a, b(c=1, d=2)", "e,a"]) == ["a", "b(c=1, d=2)", "e"]


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (0.55971234, 2e-4, "0.55971 ± 0.0002"),
        (0.1370575123456, 1e-13, "0.137057512 ± 1e-13"),
        (-7e-29, 1e-12, "0 ± 1e-12"),
        (0.25, 0, "0.25"),
        (nan, nan, "–"),
    ],
)
def test_digits_follow_the_error(value, error, text):
    assert with_error(value, error) == text


def test_bars_join_labels_unless_escaped():
    assert words.labels(r'41|42, "a,b",0\|1') == [["41", "42"], ["a,b"], ["0|1"]]
