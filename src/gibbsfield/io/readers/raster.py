"""PNG, TIFF and GeoTIFF, as GDAL reads them. The pages of a TIFF make the first of three axes."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import tifffile
from PIL import ExifTags, Image, PngImagePlugin
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from gibbsfield.errors import InputError
from gibbsfield.io.readers.grid import Grid, array_grid, check_shape
from gibbsfield.io.readers.packing import unpacked
from gibbsfield.io.readers.reading import Reading
from gibbsfield.io.readers.words import find

_DRIVERS = ["GTiff", "PNG"]  # Whatever the suffix says. Other drivers may open further files.
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_WHITE = 255  # In a palette, and in a PNG of up to 8 bits.
# Exif's orientations: whether to transpose the stored pixels, and then which axes to reverse.
_UPRIGHT = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}


def read(path: Path, options: Reading) -> dict[str, Grid]:
    options.allow("an image", "value")
    # The warnings are about metadata, such as the lack of a map projection; damaged pixels raise.
    with warnings.catch_warnings(action="ignore", category=UserWarning), rasterio.Env():
        with DatasetReader(str(path.resolve()), driver=_DRIVERS) as image:
            names = _pages(path) if image.subdatasets else [image.name]
            if image.driver != "PNG" and not image.subdatasets:
                _refuse_hidden_slices(path)
            shape = (len(names), *image.shape) if len(names) > 1 else image.shape
            is_line = options.dim == 1 and len(names) == 1 and 1 in shape
            check_shape([max(shape)] if is_line else shape, options.dim)
            orientation = _orientation(path, image)
            in_colour = _in_colour(image, options)
            two_tones = _black_and_white(image)
            band = _band(image, options)
            packing = image.scales[band - 1], image.offsets[band - 1]
        pages = []
        for name in names:
            with DatasetReader(name, driver=_DRIVERS) as page:
                pixels = _colours(page) if in_colour else _samples(page, band)
                pages.append(_upright(pixels, orientation))
    if len({(page.shape, page.dtype) for page in pages}) > 1:
        raise InputError("the pages differ in size or type. Save pages that are alike, or one.")
    stack = np.ma.stack(pages) if len(pages) > 1 else pages[0]
    if is_line:
        stack = stack.reshape(max(shape), -1)
    absent = np.asarray(np.ma.getmaskarray(stack).all(axis=-1))
    channels = np.ma.getdata(stack)
    first = channels[..., 0]
    if in_colour and not (absent | (channels == first[..., None]).all(axis=-1)).all():
        return {path.stem: _named_colours(channels, absent)}
    grid = replace(array_grid(first, options.dim), absent=absent)
    if in_colour:
        two_tones = (0, np.iinfo(first.dtype).max)
    # Samples that are the states themselves stand as they are stored.
    if set(two_tones) != set(options.states or ()) and (absent | np.isin(first, two_tones)).all():
        grid = replace(grid, labels=tuple(map(str, two_tones)))
    return {path.stem: unpacked(grid, *packing, options)}


def _pages(path: Path) -> list[str]:
    """GDAL's names for a TIFF's pages: by offset, as it finds one by number in linear time."""
    with tifffile.TiffFile(path) as tiff:
        pages = [page.aspage() for page in tiff.pages]
    offsets = [page.offset for page in pages if not (page.is_reduced or page.is_mask)]
    return [f"GTIFF_DIR:off:{offset}:{path.resolve()}" for offset in offsets]


def _refuse_hidden_slices(path: Path) -> None:
    """ImageJ may write a stack with a single page, and GDAL then sees only the first slice."""
    with tifffile.TiffFile(path) as tiff:
        if (tiff.is_imagej or tiff.is_shaped) and tiff.series[0].is_truncated:
            raise InputError(
                "this is a stack whose slices after the first have no page of their own. Save it "
                "as .npy, or again with tifffile.imwrite(new, tifffile.imread(old))."
            )


def _band(image: DatasetReader, options: Reading) -> int:
    uses = enumerate(image.colorinterp, 1)
    bands = [str(band) for band, use in uses if use != ColorInterp.alpha]
    if options.value is None and len(bands) > 1 and not _in_colour(image, options):
        raise InputError(f"there are {len(bands)} bands. Choose one by number with --value.")
    return int(bands[find(options.value or bands[0], bands, "band")])


def _palette(image: DatasetReader) -> np.ndarray | None:
    """[sample, RGBA]. GDAL also gives one for a TIFF that has one bit, or stores white as 0."""
    with suppress(ValueError):
        return np.array(list(image.colormap(1).values()), np.uint8)
    return None


def _in_colour(image: DatasetReader, options: Reading) -> bool:
    """Whether a pixel's value is its colour or grey, as opposed to one band's sample."""
    if options.value is not None:
        return False
    if (palette := _palette(image)) is None:
        return image.colorinterp[:3] == _RGB and image.dtypes[0] in ("uint8", "uint16")
    if any(label.startswith("#") for labels in options.labels for label in labels):
        return True
    # PNG writers turn a grey image into a palette to save space. Other palettes colour classes.
    if image.driver != "PNG":
        return False
    shown = palette[pd.unique(image.read(1).ravel())]
    return not np.ptp(shown[shown[:, 3] > 0, :3], axis=1).any()


def _samples(page: DatasetReader, band: int) -> np.ma.MaskedArray:
    """[row, column, 1], masked where there is no data or the pixel is transparent."""
    samples = page.read(band, masked=True)
    if page.driver == "PNG" and (palette := _palette(page)) is not None:
        samples[palette[samples.data, 3] == 0] = np.ma.masked
    elif page.driver == "PNG" and (bits := _bits(page)) < 8:
        samples = samples * np.uint8(_WHITE // (2**bits - 1))  # As the PNG standard widens them.
    return samples[..., None]


def _colours(page: DatasetReader) -> np.ma.MaskedArray:
    """[row, column, RGB]."""
    if (palette := _palette(page)) is None:
        return page.read([1, 2, 3], masked=True).transpose(1, 2, 0)
    samples = _samples(page, 1)
    absent = np.ma.getmaskarray(samples).repeat(3, axis=-1)
    return np.ma.array(palette[samples.data[..., 0], :3], mask=absent)


def _named_colours(pixels: np.ndarray, absent: np.ndarray) -> Grid:
    bits = 8 * pixels.itemsize
    packed = pixels @ (1 << bits * np.array([2, 1, 0]))
    codes, colours = pd.factorize(packed.ravel())
    words = [f"#{colour:0{3 * bits // 4}x}" for colour in colours.tolist()]
    return Grid(codes.reshape(absent.shape), words, absent)


def _bits(image: DatasetReader) -> int:
    whole = 8 * np.dtype(image.dtypes[0]).itemsize
    return int(image.tags(1, ns="IMAGE_STRUCTURE").get("NBITS", whole))


def _black_and_white(image: DatasetReader) -> tuple[int, ...]:
    """The samples that show as black and as white, if there are such."""
    if not image.dtypes[0].startswith("uint"):
        return ()
    largest = 2 ** _bits(image) - 1
    if "MINISWHITE" in image.tags(ns="IMAGE_STRUCTURE"):
        return largest, 0
    if (palette := _palette(image)) is None:
        return 0, max(largest, _WHITE) if image.driver == "PNG" else largest
    black = np.flatnonzero((palette[:, :3] == 0).all(axis=1))
    white = np.flatnonzero((palette[:, :3] == _WHITE).all(axis=1))
    # Palettes are padded with black, so the first black is the one in use.
    return (int(black[0]), int(white[0])) if black.size and white.size else ()


def _orientation(path: Path, image: DatasetReader) -> int | None:
    """The Exif tag that says which way is up, which GDAL leaves alone. A map says so itself."""
    if not image.transform.is_identity:
        return None
    if image.driver != "PNG":
        with tifffile.TiffFile(path) as tiff:
            return tiff.pages.first.tags.valueof("Orientation")
    with PngImagePlugin.PngImageFile(path) as header:
        if header.is_animated:
            raise InputError("this PNG is animated. Save one frame, or the pages of a TIFF.")
        return Image.Image.getexif(header).get(ExifTags.Base.Orientation)  # Decodes no pixel.


def _upright(pixels: np.ma.MaskedArray, orientation: int | None) -> np.ndarray:
    transposed, reversed_axes = _UPRIGHT.get(orientation or 1, (False, ()))
    return np.flip(pixels.swapaxes(0, 1) if transposed else pixels, reversed_axes)
