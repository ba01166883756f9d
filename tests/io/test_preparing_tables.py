"""Choosing rows, grouping by several columns, merging labels, and one sequence a row."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gibbsfield.errors import InputError
from gibbsfield.io.readers import read_fields

SEQUENCES = np.random.default_rng(1).integers(3, size=(12, 5))
WEEKS = pd.DataFrame(SEQUENCES).add_prefix("week")
LEVELS = {"date": [1, 2, 3], "site": ["A", "B"], "plot": [7, 8], "row": range(3), "col": range(4)}
TRIAL = pd.MultiIndex.from_product(LEVELS.values(), names=list(LEVELS)).to_frame(index=False)
TRIAL["y"] = np.random.default_rng(2).integers(100, size=len(TRIAL))


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    def read(frame, *, states=None, dim=2, header=True, index=False, **options):
        path = tmp_path / f"t.{request.param}"
        write = frame.to_csv if request.param == "csv" else frame.to_excel
        write(path, header=header, index=index)
        return read_fields(path, states=states, dim=dim, **options).arrays

    return read


def test_chosen_rows_and_groups_are_those_of_pandas(read):
    table = TRIAL.sample(frac=0.9, random_state=1)
    options = {"coords": ["row", "col"], "group": ["date", "plot"]}
    found = read(table, **options, where={"DATE": [2.0, 3], "site": "b"})
    expected = table.query("date > 1 and site == 'B'").groupby(["date", "plot"])
    assert list(found) == ["2/7", "2/8", "3/7", "3/8"]
    for (date, plot), rows in expected:
        assert_array_equal(
            found[f"{date}/{plot}"], rows.pivot(index="row", columns="col", values="y")
        )
    assert list(read(table, **options, where={"site": "A"}, select="3/7")) == ["3/7"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": {"date": [2, 4]}}, "no row has date=4. That column has '1', '2', '3'"),
        ({"where": {"day": 2}}, "no column 'day'"),
        ({"where": {"date": []}}, "no value for 'date'"),
        ({"where": "date=2"}, "--where is 'date=2'"),
        ({"where": {"date": 2}, "group": "site"}, "duplicate coordinates.*--where"),
        ({"group": ["site", "site"]}, "a column twice"),
        ({"grop": "site"}, "no option 'grop'"),
        ({"sequence": ["row", "y"]}, "--coords does not apply"),
    ],
)
def test_refused_choices(read, options, cause):
    with pytest.raises(InputError, match=cause):
        read(TRIAL.query("row < 2 and col < 2"), coords=["row", "col"], value="y", **options)


def test_rows_are_chosen_by_date_and_those_left_out_are_not_judged(read):
    table = pd.DataFrame({"t": [1, 2, "?"], "y": [5, 6, "lost"]})
    table["day"] = pd.to_datetime(["2020-05-01", "2020-05-01", "2020-06-01"])
    (field,) = read(table, dim=1, coords="t", where={"day": "2020-05-01"}).values()
    assert field.tolist() == [5, 6]


def test_groups_share_their_spacing(read):
    table = pd.DataFrame({"id": list("aaabbc"), "t": [0, 1, 2, 5, 7, 3], "y": range(6)})
    found = read(table, dim=1, coords="t", group="id")
    assert_array_equal(found["b"], [3, nan, 4])
    assert_array_equal(found["c"], [5])
    in_order = read(table[["id", "y"]].iloc[[3, 0, 4, 1]], dim=1, group="id")
    assert {name: x.tolist() for name, x in in_order.items()} == {"a": [0, 1], "b": [3, 4]}


def test_several_labels_make_one_state(read, tmp_path):
    cover = np.random.default_rng(3).choice([11, 41, 42, 81], (6, 9))
    options = {"states": [0, 1], "labels": [[11, "81"], (41, 42.0)]}
    (field,) = read(pd.DataFrame(cover), header=False, **options).values()
    assert_array_equal(field, np.isin(cover, [41, 42]))
    np.save(tmp_path / "a.npy", cover)
    fields = read_fields(tmp_path / "a.npy", dim=2, **options)
    assert_array_equal(fields.arrays["a"], field)
    assert fields.labels == ("11|81", "41|42.0")
    with pytest.raises(InputError, match="'41' has two meanings"):
        read(pd.DataFrame(cover), states=[0, 1], labels=[[11, 41], [41, 42]])


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (WEEKS, {}),
        (WEEKS, {"header": False}),
        (WEEKS, {"index": True}),
        (WEEKS.set_axis(list("qwertyuiopas")).rename_axis("name"), {"index": True}),
        (WEEKS.set_axis([f"{i**2}" for i in range(12)]).rename_axis("id"), {"index": True}),
        (WEEKS.set_axis(list("abcde"), axis=1).assign(age=30), {"sequence": ["a", "e"]}),
    ],
)
def test_one_sequence_a_row(read, frame, options):
    assert_array_equal(list(read(frame, states=range(3), dim=1, **options).values()), SEQUENCES)


def test_rows_that_may_not_run_in_time_are_refused(read):
    with pytest.raises(InputError, match="not in the order of time"):
        read(WEEKS.iloc[:, ::-1], states=range(3), dim=1)
    with pytest.raises(InputError, match="not in the order of time"):
        read(WEEKS.iloc[:, [0, 2, 1, 3]], dim=1, sequence=["week0", "week3"])
    timed = pd.DataFrame({"t": np.arange(2, 14) ** 1.5, "y": SEQUENCES[:, 0]})
    with pytest.raises(InputError, match="column 1 is sorted"):
        read(timed, dim=1, header=False)


def test_sequences_may_be_chosen_and_may_end_early(read):
    frame = pd.DataFrame({"sex": list("fmf"), "mon": [1, 0, 0], "tue": [0, 1, None]})
    found = read(frame, states=[0, 1], dim=1, sequence=["mon", "tue"], where={"sex": "f"})
    assert_array_equal(list(found.values()), [[1, 0], [0, nan]])
    with pytest.raises(InputError, match="--sequence"):
        read(frame, states=[0, 1], dim=1)
    with pytest.raises(InputError, match="3, column 3: '7'"):
        read(
            frame.replace({"tue": {1: 7}}).convert_dtypes(),
            states=[0, 1],
            dim=1,
            sequence=["mon", "tue"],
        )


@pytest.mark.parametrize(
    ("rows", "merged", "options", "expected"),
    [
        (
            [["Title"], [1, None, 0], [None, None, 1]],
            ["A1:C1", "A2:B3"],
            {},
            [[[1, 1, 0], [1, 1, 1]]],
        ),
        ([[1], [0, 1]], ["A1:B1"], {}, [[[1, 1], [0, 1]]]),
        (
            [["id", "t", "y"], [], ["a", 1, 1], [None, 2, 0], ["b", 1, 0], [None, 2, 0]],
            ["A1:A2", "B1:B2", "A3:A4", "A5:A6"],
            {"dim": 1, "group": "id", "coords": "t"},
            [[1, 0], [0, 0]],
        ),
    ],
)
def test_a_merged_cell_fills_its_range(tmp_path, rows, merged, options, expected):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "a.xlsx")
    found = read_fields(path, **{"states": [0, 1], "dim": 2} | options).arrays
    assert_array_equal(list(found.values()), expected)


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, dim=1, **options):
        (path := tmp_path / "t.csv").write_text(text.replace(" ", "\n"))
        return list(read_fields(path, states=[0, 1], dim=dim, **options).arrays.values())

    return read_text


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("plot,v 1.1,0 1.1,0 1.10,1 1.10,1", {"where": {"plot": "1.10"}}, [[1, 1]]),
        ("id,v a,0 b,1 A,1 b,1 a,0", {"where": {"id": "a"}, "group": "id"}, [[0, 1, 0]]),
        ("t,q,v 1,y,0 2,n,1 3,y,1 4,y,1", {"where": {"q": "y"}, "coords": "t"}, [[0, nan, 1, 1]]),
        ("id,w1,w2,W4,w5 a,0,1,1,0", {"sequence": ["w1", "w5"]}, [[0, 1, nan, 1, 0]]),
        ("id,x,y,z a,0,1,1 b,1,0", {"sequence": ["x", "z"]}, [[0, 1, 1], [1, 0, nan]]),
        (
            "id,2001,2002 a,.1,1 a,1,0",
            {"sequence": [2001, 2002], "threshold": 0.5},
            np.eye(2)[::-1],
        ),
    ],
)
def test_sites_keep_their_places(read_text, text, options, expected):
    assert_array_equal(read_text(text, **options), expected)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("q,v y,0 y,0 n,1 y,0", {"where": {"q": "y"}}, "within a sequence, before line 5"),
        ("id,q,v a,y,0 b,y,0 a,n,1 a,y,0", {"where": {"q": "y"}, "group": "id"}, "before line 5"),
        ("plot,v 1.1,0 1.10,1", {"where": {"plot": "1.100"}}, "may mean any of"),
        ("d0,d7,d14,d17 0,1,1,0", {"sequence": ["d0", "d17"]}, "'d17' makes the times irregular"),
        ("x,y,z,age 0,1,1,30 0,1,1", {"sequence": ["x", "z"]}, "ragged"),
        ("2001,2002,2003 0.1,1,1 1,0,0", {"threshold": 0.5}, "header or title.*--sequence"),
        ("id,1990,2000,2005 a,0.1,1,1 b,1,0,0", {"threshold": 0.5}, "--sequence"),
        ("30,60,90 0.1,1,1 1,0,0", {"threshold": 0.5}, "header or title"),
        ("2020,, 0.2,1,1 1,0,1", {"threshold": 0.5, "dim": 2}, "header or title"),
        ("id,y1,y2,y3 a,0,1,1 a,1,0,0", {}, "repeats itself.*--sequence"),
        ("0,1,1,0 1,0 1,1,0", {}, "unequal length.*--sequence"),
    ],
)
def test_doubtful_places_are_refused(read_text, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read_text(text, **options)
