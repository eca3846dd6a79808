"""Arrays to and from image files and packed images."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import cv2
import numpy as np

from ...core.arrays import Floats
from ...core.deform.wrinkles.texels import FIRST_TILE
from ...core.errors import FacewrightError
from .export_sampling import temporary

UDIM = "<UDIM>"


def write_image(path: Path, colors: Floats, deep: bool = True) -> None:
    """Write values (H, W, 1 to 3), bottom row first, with no color transform.

    A deep PNG has 16 bits, and any other 8. A second channel with no third leaves blue black.
    """
    if colors.shape[2] == 2:
        colors = np.pad(colors, ((0, 0), (0, 0), (0, 1)))
    try:
        if path.suffix == ".exr":
            _write_exr(path, colors)
        else:
            path.write_bytes(_png(colors, np.uint16 if deep else np.uint8))
    except (OSError, RuntimeError) as error:
        raise FacewrightError(f"Cannot write '{path.name}': {error}") from error


def _png(colors: Floats, kind: Any) -> bytes:
    """Encode with OpenCV, which is several times as fast at it as Blender."""
    levels = (colors.clip(0, 1) * np.iinfo(kind).max + 0.5).astype(kind)
    return cv2.imencode(".png", levels[::-1, :, ::-1])[1].tobytes()


def _write_exr(path: Path, colors: Floats) -> None:
    height, width, _ = colors.shape
    pixels = np.ones((height, width, 4), np.float32)
    pixels[..., :3] = colors
    with ExitStack() as cleanup:
        new = bpy.data.images.new("Facewright", width, height, float_buffer=True, is_data=True)
        image: Any = temporary(cleanup, new)
        image.pixels.foreach_set(pixels.ravel())
        image.file_format = "OPEN_EXR"
        image.save(filepath=str(path))


def tile_path(pattern: Path, tile: int) -> Path:
    return pattern.with_name(pattern.name.replace(UDIM, str(tile)))


def file_pattern(name: str, tiles: Mapping[int, Any], suffix: str = ".png") -> str:
    return f"{name}.{UDIM}{suffix}" if len(tiles) > 1 else name + suffix


def packed_image(pattern: Path, tiles: Mapping[int, Any]) -> Any:
    """Return a Non-Color image that holds the written files, and needs them no more."""
    image: Any = bpy.data.images.load(str(tile_path(pattern, min(tiles))))
    if len(tiles) > 1:
        image.source, image.filepath = "TILED", str(pattern)
        for tile in tiles:
            if image.tiles.get(tile) is None:
                image.tiles.new(tile)
        for extra in [each for each in image.tiles if each.number not in tiles]:
            image.tiles.remove(extra)
    image.colorspace_settings.name = "Non-Color"
    image.pack()
    image.filepath_raw = f"//textures/{pattern.name}"
    for packed in image.packed_files:
        packed.filepath = f"//textures/{tile_path(pattern, packed.tile_number).name}"
    return image


def read_tiles(image: Any) -> Iterator[tuple[int, Floats]]:
    """Yield each tile's number and colors (H, W, 3), with whatever was painted on it."""
    if image.source != "TILED":
        yield FIRST_TILE, _colors(image)
        return
    if image.is_dirty:
        raise FacewrightError(f"'{image.name}' has unsaved paint. Save the image first.")
    packed = {each.tile_number: each.packed_file for each in image.packed_files}
    for tile in image.tiles:  # Blender gives the pixels of the first tile only
        with TemporaryDirectory() as folder, ExitStack() as cleanup:
            path = tile_path(Path(bpy.path.abspath(image.filepath)), tile.number)
            if tile.number in packed:
                path = Path(folder, "tile.png")
                path.write_bytes(packed[tile.number].data)
            elif not path.is_file():
                raise FacewrightError(f"'{path}' is missing. Find it, or bake again.")
            single: Any = temporary(cleanup, bpy.data.images.load(str(path)))
            single.colorspace_settings.name = "Non-Color"
            colors = _colors(single)
        yield tile.number, colors


def _colors(image: Any) -> Floats:
    width, height = image.size
    if not width:
        raise FacewrightError(f"The file of '{image.name}' is missing. Find it, or bake again.")
    pixels = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels[..., :3]
