"""Round trips: what is read is what each format's own library says is stored."""

import struct
import zlib

import netCDF4
import numpy as np
import pytest
import rasterio
import tifffile
import xarray as xr
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps

from gibbsfield.errors import InputError
from gibbsfield.io.readers import read_fields

TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "float32", "float64"]
BITS = np.random.default_rng(1).integers(0, 2, (5, 7), dtype=np.uint8)
MAP = rasterio.Affine(2, 0, 0, 0, -2, 9)


def read(path, states=None, dim=2, **options):
    (array,) = read_fields(path, states=states, dim=dim, **options).arrays.values()
    return array


def filled(masked):
    return np.ma.filled(masked.astype(float), nan)


def samples(dtype, shape=(5, 7)):
    """Values from the whole range of a type."""
    random = np.random.default_rng(2)
    if np.dtype(dtype).kind == "f":
        return random.normal(0, 1000, shape).astype(dtype)
    return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def raster(path, values, driver="GTiff", scale=None, **profile):
    height, width = values.shape
    profile |= {"dtype": values.dtype, "transform": MAP}
    with rasterio.open(path, "w", driver, width, height, 1, **profile) as file:
        file.write(values, 1)
        if scale:
            file.scales, file.offsets = zip(scale)


def netcdf(path, values, form="NETCDF4", **attrs):
    """Store the values as they are, with a last row that is never written."""
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.createDimension("y", len(values) + 1)
        file.createDimension("x", values.shape[1])
        fill = attrs.pop("_FillValue", None)
        variable = file.createVariable("v", values.dtype, ("y", "x"), fill_value=fill)
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[:-1] = values


@pytest.mark.parametrize("dtype", TYPES)
def test_netcdf_values_and_masks(tmp_path, dtype):
    values = samples(dtype)
    low, high = np.sort(values.ravel())[[5, -5]]
    cases = [
        {},
        {"_FillValue": values[0, 0]},
        {"missing_value": values[1, :2]},
        {"valid_range": np.array([low, high])},
        {"valid_min": low, "_FillValue": high},
        {"valid_max": high, "scale_factor": 0.01, "add_offset": 273.15},
        {"scale_factor": np.float32(0.003), "_FillValue": low},
        {"_Unsigned": "true", "_FillValue": low, "scale_factor": 1 / 3},
    ]
    classic = dtype[0] != "u" and dtype != "int64"
    for form in ["NETCDF4", "NETCDF3_CLASSIC"] if classic else ["NETCDF4"]:
        for attrs in cases:
            netcdf(path := tmp_path / "a.nc", values, form, **attrs)
            with netCDF4.Dataset(path) as file:
                expected = filled(file["v"][:])
            # The library unpacks in the scale's own precision, which may be single.
            tolerance = 2e-7 if "scale_factor" in attrs else 0
            # Its versions differ over unwritten bytes, which have their own tests below.
            rows = slice(-1 if values.itemsize == 1 and "_FillValue" not in attrs else None)
            assert_allclose(
                read(path)[rows], expected[rows], rtol=tolerance, err_msg=f"{form} {attrs}"
            )


def test_a_label_is_not_lost_to_the_default_fill_of_bytes(tmp_path):
    xr.DataArray(255 * BITS).to_netcdf(path := tmp_path / "a.nc")
    assert_array_equal(read(path, [0, 1], labels=[0, 255]), BITS)


@pytest.mark.parametrize(("dtype", "fill"), [("uint8", 255), ("int8", -127)])
def test_unwritten_bytes_are_unobserved_once_their_fill_is_named(tmp_path, dtype, fill):
    netcdf(path := tmp_path / "a.nc", BITS.astype(dtype))
    assert_array_equal(read(path, [0, 1], threshold=0.5, missing=fill), [*BITS, [nan] * 7])


@pytest.mark.parametrize(("dtype", "fill"), [("uint8", 255), ("int8", -127)])
def test_a_default_fill_far_from_the_measured_bytes_is_refused_until_explained(
    tmp_path, dtype, fill
):
    def saved(**attrs):
        cover = xr.DataArray(np.array([[0, 20, 100, fill]], dtype), attrs=attrs)
        cover.to_netcdf(tmp_path / "a.nc")
        return tmp_path / "a.nc"

    with pytest.raises(InputError, match=f"--missing {fill}.*valid_range"):
        read(saved(), [0, 1], threshold=50)
    for gap in ({"missing_value": fill}, {"valid_range": [0, 100]}):
        assert_array_equal(read(saved(**gap), [0, 1], threshold=50), [[0, 0, 1, nan]])
    whole = saved(valid_range=[np.iinfo(dtype).min, np.iinfo(dtype).max])
    assert_array_equal(read(whole, [0, 1], threshold=50), [[0, 0, 1, fill > 50]])


@pytest.mark.parametrize("greys", [[0, 0, 255], [0, 128, 255], [90, 240, 255]])
def test_white_in_an_image_of_bytes_is_a_measurement(tmp_path, greys):
    xr.DataArray(np.array([greys], np.uint8)).to_netcdf(path := tmp_path / "a.nc")
    assert_array_equal(read(path, [0, 1], threshold=250), [[0, 0, 1]])


def test_netcdf_axes_go_by_name_and_a_part_of_a_torus_is_none(tmp_path):
    values = np.array([BITS, 1 - BITS], float)
    values[0, 1, 2] = nan
    attrs = {"boundary": "periodic", "sides": BITS.shape}
    tori = xr.DataArray(values, dims=("replicate", "axis0", "axis1"), attrs=attrs)
    tori.T.to_netcdf(path := tmp_path / "a.nc")
    assert_array_equal(read(path), values)
    assert read_fields(path, states=None, dim=2).boundary == "periodic"
    tori[:, :4].to_netcdf(path)
    assert read_fields(path, states=None, dim=2).boundary is None


@pytest.mark.parametrize("name", ["a.nc", "a.tif"])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize(("scale", "offset"), [(0.1, 0), (0.01, 273.15), (0.0001, -0.2)])
def test_cuts_labels_and_missing_codes_on_scaled_data(tmp_path, name, precision, scale, offset):
    path = tmp_path / name
    stored = np.array([[*range(20), -9999]], np.int16)
    if name == "a.nc":
        netcdf(path, stored, scale_factor=precision(scale), add_offset=precision(offset))
    else:
        raster(path, stored, scale=(float(precision(scale)), float(precision(offset))))
    written = [f"{offset + scale * x:.4f}" for x in stored[0].tolist()]
    for code in -9999, written[-1]:
        assert read(path, missing=[code])[0, :-1].tolist() == list(map(float, written[:-1]))
        halves = read(path, [0, 1], threshold=written[3], missing=[code])[0]
        assert_array_equal(halves, [0] * 4 + [1] * 16 + [nan])
    assert read(path, range(21), labels=written)[0].tolist() == list(range(21))


@pytest.mark.parametrize("dtype", [*TYPES, "float16"])
@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
def test_tiff_samples_and_pages(tmp_path, dtype, photometric):
    path = tmp_path / "a.tif"
    pages = samples(dtype, (3, 5, 7))
    for layout in (
        {},
        {"byteorder": ">", "compression": "zlib"},
        {"bigtiff": True, "tile": (16, 16)},
    ):
        tifffile.imwrite(path, pages[0], photometric=photometric, **layout)
        assert_array_equal(read(path), tifffile.imread(path).astype(float))
        tifffile.imwrite(path, pages, photometric=photometric, **layout)
        assert_array_equal(read(path, dim=3), tifffile.imread(path).astype(float))
    with pytest.raises(InputError, match="shape 3×5×7"):
        read(path)


@pytest.mark.parametrize("bits", [1, 2, 4, 12])
def test_tiff_bit_depths(tmp_path, bits):
    values = samples("uint16") % 2**bits
    raster(path := tmp_path / "a.tif", values.astype("u1" if bits < 8 else "u2"), nbits=bits)
    assert_array_equal(read(path), values)


@pytest.mark.parametrize("stored", [BITS > 0, 255 * BITS, np.uint16(65535) * BITS])
def test_where_white_is_zero_labels_name_samples_and_black_is_still_first(tmp_path, stored):
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric="miniswhite")
    top = int(stored.max())
    assert_array_equal(read(path, [0, 1], labels=[0, top]), BITS)
    assert_array_equal(read(path, [0, top]), stored)
    assert_array_equal(read(path, [-1, 1]), np.where(BITS, -1, 1))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_palette_of_classes_is_read_by_number_or_by_colour(tmp_path, name):
    image = Image.fromarray(BITS + 1)
    image.putpalette([0, 0, 0, 255, 0, 0, 0, 128, 255])
    image.save(path := tmp_path / name)
    assert_array_equal(read(path, [0, 1], labels=[1, 2]), BITS)
    assert_array_equal(read(path, [0, 1], labels=["#ff0000", "#0080ff"]), BITS)


def test_a_png_palette_of_greys_is_read_as_greys(tmp_path):
    image = Image.fromarray(np.array([[0, 1, 2, 3]], np.uint8))
    image.putpalette([200, 200, 200, 7, 7, 7, 1, 2, 3, 9, 9, 9])
    image.save(path := tmp_path / "a.png", transparency=bytes([255, 255, 0, 0]))
    assert_array_equal(read(path), [[200, 7, nan, nan]])


def png(path, pixels, bits, transparent=()):
    """Write [row, column, channel] as the standard lays down: Pillow has not all depths."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    height, width, channels = pixels.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    binary = (pixels.reshape(height, -1, 1) >> np.arange(bits)[::-1]) & 1
    rows = np.pad(np.packbits(binary.reshape(height, -1), axis=1), [(0, 0), (1, 0)])
    chunks = [chunk(b"IHDR", struct.pack(">II5B", width, height, bits, colour_type, 0, 0, 0))]
    if transparent:
        chunks.append(chunk(b"tRNS", np.array(transparent, ">u2").tobytes()))
    chunks += [chunk(b"IDAT", zlib.compress(rows.tobytes())), chunk(b"IEND", b"")]
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_png_depths_and_transparency(tmp_path, bits):
    path = tmp_path / "a.png"
    grey = samples("uint16").astype(int) % 2**bits
    levels = grey * max(255 // (2**bits - 1), 1)
    for channels in (1, 3) if bits >= 8 else (1,):
        pixels = np.dstack([grey] * channels)
        png(path, pixels, bits)
        assert_array_equal(read(path), levels)
        png(path, pixels, bits, [grey[0, 0]] * channels)
        assert_array_equal(read(path), np.where(grey == grey[0, 0], nan, levels))
        if bits >= 8:
            png(path, np.dstack([pixels, BITS]), bits)
            assert_array_equal(read(path), np.where(BITS, levels, nan))


def test_colours_of_sixteen_bits_stay_apart(tmp_path):
    png(path := tmp_path / "a.png", np.array([[[1, 2, 3], [1, 2, 4], [1, 9, 9]]]), 16, [1, 9, 9])
    labels = ["#000100020004", "#000100020003"]
    assert_array_equal(read(path, [0, 1], labels=labels), [[1, 0, nan]])


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_read_upright(tmp_path, name, orientation):
    image = Image.fromarray(samples("uint8"))
    image.getexif()[ExifTags.Base.Orientation] = orientation
    image.save(path := tmp_path / name, exif=image.getexif())
    assert_array_equal(read(path), ImageOps.exif_transpose(image))


def test_no_page_or_frame_is_dropped(tmp_path):
    first, second = Image.fromarray(BITS), Image.fromarray(1 - BITS)
    first.save(path := tmp_path / "a.png", save_all=True, append_images=[second])
    with pytest.raises(InputError, match="animated"):
        read(path)
    first.save(path := tmp_path / "a.tif", save_all=True, append_images=[second.resize((3, 3))])
    with pytest.raises(InputError, match="pages differ"):
        read(path, dim=3)
    tifffile.imwrite(path, samples("uint8", (6, 50, 70)))
    whole = path.read_bytes()
    for kept in len(whole) // 2, len(whole) - 300:
        path.write_bytes(whole[:kept])
        for dim in 2, 3:
            with pytest.raises(InputError):
                read(path, dim=dim)


@pytest.mark.parametrize(
    ("dtype", "no_data"),
    [
        ("uint8", 255),
        ("int16", -9999),
        ("int32", -(2**31) + 1),
        ("float32", -9999.9),
        ("float32", -3.4e38),
        ("float32", float(np.finfo("f4").min)),
        ("float32", nan),
        ("float64", -1e300),
    ],
)
def test_no_data_in_geotiffs_and_esri_grids(tmp_path, dtype, no_data):
    values = np.where(BITS, np.array(no_data, dtype), samples("uint8").astype(dtype) // 2)
    expected = np.where(BITS, nan, values)
    raster(path := tmp_path / "a.tif", values, nodata=no_data)
    assert_array_equal(read(path), expected)
    for digits in {}, {"decimal_precision": 2}, {"significant_digits": 6}:
        raster(path := tmp_path / "a.asc", values, "AAIGrid", nodata=no_data, **digits)
        with rasterio.open(path) as file:
            assert_array_equal(read(path), filled(file.read(1, masked=True)))
        assert_array_equal(read(path), expected)


@pytest.mark.parametrize("imagej", [True, False])
def test_a_stack_under_one_page_is_not_taken_for_its_first_slice(tmp_path, imagej):
    tifffile.imwrite(path := tmp_path / "a.tif", np.stack([BITS] * 5), imagej=imagej, truncate=True)
    with pytest.raises(InputError, match="a stack"):
        read(path, [0, 1])
