"""What a call left in its workspace, and whether GDAL's own programs can open it."""

import hashlib
import os
import shutil
import subprocess
import warnings

import pyogrio.raw
import rasterio
from pyogrio.errors import DataLayerError, DataSourceError
from rasterio.errors import RasterioError

RASTERS = (".tif", ".png", ".jpg", ".gif", ".nc", ".asc")
VECTORS = (".gpkg", ".shp", ".geojson", ".fgb", ".kml", ".gpx", ".zip", ".csv")
UNREADABLE = (RasterioError, DataSourceError, DataLayerError, UnicodeError)
opened = set()


def listing(workspace):
    """Its files and folders, with those being staged but without the server's other records."""
    found = set((workspace / ".preflight/staging").glob("*"))
    for folder, folders, files in os.walk(workspace):
        folders[:] = [name for name in folders if name != ".preflight"]
        found.update(workspace / folder / name for name in folders + files)
    return found


def clear(workspace):
    """With what was stated of the data, which would hold for every later call."""
    shutil.rmtree(workspace / ".preflight/quantities", ignore_errors=True)
    for path in workspace.iterdir():
        if path.name != ".preflight":
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def read(path):
    """Its layout, and its cells or features. The file's own bytes also hold the time and the source's path."""
    with warnings.catch_warnings(action="ignore"):
        if path.suffix in VECTORS:
            about, _, shapes, columns = pyogrio.raw.read(path, layer=0, datetime_as_string=True)
            values = [one.tolist() for one in [shapes, *columns] if one is not None]
            return repr((about, any(values))), repr(values).encode()
        with rasterio.open(path) as raster:
            # Edge values can make a raster that is too large to read.
            fits = 0 < raster.width * raster.height * raster.count < 2**26
            return repr(dict(raster.profile)), raster.read().tobytes() if fits else b""


def examine(path):
    """Its digest, and what is wrong with it.

    Every file is read whole. Starting gdalinfo or ogrinfo costs more than most calls, so they see each layout once.
    """
    try:
        layout, values = read(path)
    except UNREADABLE as error:
        return None, f"{path.name[:40]} cannot be read: {error}"
    if (path.suffix, layout) not in opened:
        command = ["ogrinfo", "-ro", "-so", "-al"] if path.suffix in VECTORS else ["gdalinfo"]
        done = subprocess.run([*command, path], check=False, capture_output=True, text=True, errors="replace")
        if done.returncode:
            return None, f"{command[0]} cannot open {path.name[:40]}: {done.stderr.strip()}"
        opened.add((path.suffix, layout))
    return hashlib.sha256(layout.encode() + values).hexdigest(), None


def datasets(paths):
    return sorted(path for path in paths if path.suffix in RASTERS + VECTORS and path.is_file())
