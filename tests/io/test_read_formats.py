"""Arrays, images, rasters and sequences, whole and damaged."""

import gzip
import struct
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from numpy import nan
from numpy.testing import assert_array_equal
from PIL import Image

from gibbsfield.errors import InputError, LimitError
from gibbsfield.io.readers import read_fields

BITS = np.random.default_rng(1).integers(0, 2, (20, 30), dtype=np.uint8)
SPINS = 2 * BITS.astype(np.int8) - 1
ESRI = "ncols 3\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 1\nNODATA_value -9\n"


def read(path, states=(-1, 1), dim=2, **options):
    (array,) = read_fields(path, states=states, dim=dim, **options).arrays.values()
    return array


def geotiff(path, bands, **profile):
    count, height, width = bands.shape
    profile |= {"dtype": bands.dtype, "transform": rasterio.Affine(2, 0, 0, 0, -2, 9)}
    with rasterio.open(path, "w", "GTiff", width, height, count, **profile) as raster:
        raster.write(bands)


WRITERS = {
    "a.npy": lambda path: np.save(path, SPINS),
    "a.nc": lambda path: xr.DataArray(SPINS).to_netcdf(path),
    "classic.nc": lambda path: xr.DataArray(SPINS).to_netcdf(path, format="NETCDF3_CLASSIC"),
    "a.png": lambda path: Image.fromarray(BITS * 255).save(path),
    "a.tif": lambda path: Image.fromarray(BITS * 255).save(path),
    "geo.tif": lambda path: geotiff(path, SPINS[None].astype(float)),
    "a.xlsx": lambda path: pd.DataFrame(SPINS).to_excel(path),
    "a.asc": lambda path: np.savetxt(path, SPINS, header="ncols 30\nnrows 20", comments=""),
    "esri.txt": lambda path: np.savetxt(path, SPINS, header="ncols 30\nnrows 20", comments=""),
    "a.txt": lambda path: np.savetxt(path, SPINS, header="spins at time 3"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_whole_and_damaged(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    assert_array_equal(read(path), SPINS.astype(np.int8), strict=True)
    whole = path.read_bytes()
    for damaged in b"", whole[:9], whole[: len(whole) * 2 // 3], bytes(range(256)):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=name):
            read(path)


def test_paths_that_are_not_readable_files(tmp_path):
    (tmp_path / "a.jpg").write_text("1")
    for name, message in ("a.csv", "no such file"), ("", "folder"), ("a.jpg", "unknown format"):
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    WRITERS["a.xlsx"](tmp_path / "a.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    monkeypatch.delitem(sys.modules, "gibbsfield.io.readers.excel", raising=False)
    with pytest.raises(InputError, match=r"extra 'excel'.*pip install openpyxl"):
        read(tmp_path / "a.xlsx")


def test_format_libraries_are_imported_on_use():
    code = "import sys, gibbsfield.io.readers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"PIL", "openpyxl", "rasterio", "Bio"}.intersection(loaded)


def test_replicate_axis(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, [SPINS])
    assert_array_equal(read(path), SPINS, strict=True)
    np.save(path, [SPINS, -SPINS])
    assert_array_equal(read(path, thin=3), [SPINS[::3, ::3], -SPINS[::3, ::3]])
    with pytest.raises(InputError, match="shape 2×20×30, but the model has dimension 1"):
        read(path, dim=1)


def test_npy_types(tmp_path):
    path = tmp_path / "a.npy"
    for array, labels in (BITS > 0, [0, 1]), (np.array(["n", "y"])[BITS], ["N", "Y"]):
        np.save(path, array)
        assert_array_equal(read(path, labels=labels), SPINS)
    for array, message in (SPINS.astype(object), "objects"), (SPINS * 1j, "complex"):
        np.save(path, array)
        with pytest.raises(InputError, match=message):
            read(path)


def test_netcdf_variables_boundary_and_fill(tmp_path):
    path = tmp_path / "a.nc"
    field = xr.DataArray([[[1, nan], [-1, 1]]], dims=("replicate", "axis0", "axis1"))
    dataset = xr.Dataset({"field": field.assign_attrs(boundary="periodic"), "other": -field})
    dataset.to_netcdf(path, encoding={"field": {"dtype": "i1", "_FillValue": 9}})
    fields = read_fields(path, states=[-1, 1], dim=2, value="field")
    assert fields.boundary == "periodic"
    assert_array_equal(fields.arrays["field"], [[1, nan], [-1, 1]])
    with pytest.raises(InputError, match="several variables"):
        read(path)
    with pytest.raises(InputError, match="needs 3 besides"):
        read(path, dim=3, value="field")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGB", "RGBA", "I;16"])
def test_black_is_the_first_state(tmp_path, mode, suffix):
    wide = Image.fromarray(BITS * np.uint16(65535))
    image = wide if mode == "I;16" else Image.fromarray(BITS * 255).convert(mode)
    image.save(path := tmp_path / f"a.{suffix}")
    assert_array_equal(read(path), SPINS)


def test_colours_and_transparency(tmp_path):
    pixels = np.array([[[255, 0, 0, 255], [0, 128, 255, 255], [1, 2, 3, 0]]], np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "a.png")
    assert_array_equal(read(path, labels=["#0080FF", "#ff0000"]), [[1, -1, nan]])
    with pytest.raises(InputError, match=r"index \[0, 0\]: '#ff0000'"):
        read(path)


def test_tiff_pages_make_a_volume(tmp_path):
    first, second = Image.fromarray(BITS * 255), Image.fromarray(255 - BITS * 255)
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=[second])
    assert_array_equal(read(path, dim=3), [SPINS, -SPINS])


def test_huge_headers_are_past_the_limit(tmp_path):
    WRITERS["a.png"](png := tmp_path / "a.png")
    data = png.read_bytes()
    header = b"IHDR" + struct.pack(">II", 10**6, 10**6) + data[24:29]
    png.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    (esri := tmp_path / "a.asc").write_text("ncols 1000000\nnrows 1000000\n1 1\n")
    for path in png, esri:
        with pytest.raises(LimitError, match="1000000×1000000"):
            read(path)


def test_geotiff_bands_and_no_data(tmp_path):
    geotiff(path := tmp_path / "a.tif", np.array([[[1, 1]], [[-9, -1]]], np.int16), nodata=-9)
    assert_array_equal(read(path, value="2"), [[nan, -1]])
    with pytest.raises(InputError, match="2 bands"):
        read(path)


def test_esri_grids(tmp_path):
    path = tmp_path / "a.asc"
    for body in " 1 -9.0 -1\n-1\t1 1 \n", "1 -9\n-1 -1\n\n1 1":
        path.write_text(ESRI + body)
        assert_array_equal(read(path), [[1, nan, -1], [-1, 1, 1]])
    for body, message in ("1 1\n1 1 1 1", "line 7 is ragged"), ("1 1 1\n1 x 1", "line 8: 'x'"):
        path.write_text(ESRI + body)
        with pytest.raises(InputError, match=message):
            read(path)


@pytest.mark.parametrize(("name", "pack"), [("a.fa", bytes), ("a.1.FNA.GZ", gzip.compress)])
def test_fasta(tmp_path, name, pack):
    text = b"\xef\xbb\xbf>one x\r\nACg\r\n\r\ntNr\r\n>two\r\nTA"
    (path := tmp_path / name).write_bytes(pack(text))
    arrays = read_fields(path, states=range(4), dim=1).arrays
    assert_array_equal(arrays["one"], [0, 1, 2, 3, nan, nan])
    assert_array_equal(arrays["two"], [3, 0])
    assert_array_equal(read(path, range(4), 1, labels=list("TGCA"), select=["two"]), [0, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ACGT\n>a\nAC", "starts with a line"),
        (">a\nAC\n>a\nAC", "more than one record"),
        (">a\n>b\nAC", "record 'a' is empty"),
        (">a\nAC\n>b\nAC-T", "record 'b', position 3: '-'"),
    ],
)
def test_refused_fasta(tmp_path, text, message):
    (path := tmp_path / "a.fa").write_text(text)
    with pytest.raises(InputError, match=message):
        read(path, range(4), 1)
