"""Decodes and encodes what floors.py asks for, and prints the seconds.

Translate and VectorTranslate are gdal_translate and ogr2ogr, without a program's start, which is longer than some jobs.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from osgeo import gdal

STRIP, RUNS, PATIENCE = 512, 3, 2


def is_layer(path):
    return path.endswith(".gpkg")


def decode_layer(path, bounds=None):
    return gdal.VectorTranslate("", path, format="Memory", spatFilter=bounds)


def decode_strips(path, share, shares, window=None, size=None):
    raster = gdal.Open(path)
    left, top, width, height = window or (0, 0, raster.RasterXSize, raster.RasterYSize)
    if size:
        return raster.ReadRaster(left, top, width, height, *size)
    # Strips are dropped as they come, since finding room for a whole raster is no part of decoding it.
    for start in range(top - top % STRIP, top + height, STRIP)[share::shares]:
        row = max(start, top)
        raster.ReadRaster(left, row, width, min(start + STRIP, top + height) - row)


def decoders(cores, path, **part):
    """A share of the strips for each core. GDAL's own threads are left to the encoders."""
    if is_layer(path):
        return [partial(decode_layer, path, **part)]
    shares = 1 if part else cores
    return [partial(decode_strips, path, share, shares, **part) for share in range(shares)]


def tiff_options(raster, level):
    structure = raster.GetMetadata("IMAGE_STRUCTURE")
    band = raster.GetRasterBand(1)
    width, height = band.GetBlockSize()
    # geowarrant's default, which is the fastest level for wide cells.
    level = level or (1 if gdal.GetDataTypeSize(band.DataType) >= 32 else 6)
    options = {"INTERLEAVE": structure["INTERLEAVE"], "BLOCKYSIZE": height, "BIGTIFF": "IF_SAFER"}
    if width != raster.RasterXSize or width % 16 == height % 16 == 0:
        options |= {"TILED": "YES", "BLOCKXSIZE": width}
    if "COMPRESSION" in structure:
        options |= {"COMPRESS": structure["COMPRESSION"], "PREDICTOR": structure.get("PREDICTOR", 1), "ZLEVEL": level}
    if width < raster.RasterXSize or height < raster.RasterYSize:
        options["NUM_THREADS"] = "ALL_CPUS"
    return [f"{name}={value}" for name, value in options.items()]


def encoders(path, level):
    """Each writes the content of the output, or of one of its overviews, from memory to the file that it is given."""
    if is_layer(path):
        # GDAL builds a spatial index so slowly that the floor would lie above the job.
        options = {"format": "GPKG", "layerCreationOptions": ["SPATIAL_INDEX=NO"]}
        return [partial(gdal.VectorTranslate, srcDS=decode_layer(path), **options)]
    raster = gdal.Open(path)
    driver = raster.GetDriver().ShortName
    options = tiff_options(raster, level) if driver == "GTiff" else []
    overviews = range(raster.GetRasterBand(1).GetOverviewCount())
    levels = [raster, *(gdal.OpenEx(path, open_options=[f"OVERVIEW_LEVEL={n}"]) for n in overviews)]
    copies = [gdal.Translate("", one, format="MEM") for one in levels]
    return [partial(gdal.Translate, srcDS=copy, format=driver, creationOptions=options) for copy in copies]


def finish(task):
    """Dropping the dataset closes it, on this thread."""
    task()


def main(inputs, outputs, level, cores, folder):
    gdal.UseExceptions()
    gdal.SetConfigOption("GDAL_DISABLE_READDIR_ON_OPEN", "EMPTY_DIR")
    gdal.SetCacheMax(64 << 20)
    writers = [(encode, Path(path).suffix) for path in outputs for encode in encoders(path, level)]
    # One pool for all runs, since a thread opens PROJ's database when it first needs it.
    times, pool = [], ThreadPoolExecutor(cores + bool(writers))
    readers = [decode for one in inputs for decode in decoders(cores, **one)]
    while len(times) < RUNS and sum(times) < PATIENCE:
        files = [Path(folder, f"{len(times)}-{n}{suffix}") for n, (_, suffix) in enumerate(writers)]
        tasks = [partial(encode, str(file)) for (encode, _), file in zip(writers, files, strict=True)]
        started = time.perf_counter()
        list(pool.map(finish, tasks + readers))
        times.append(time.perf_counter() - started)
    print(median(times))


if __name__ == "__main__":
    main(**json.load(sys.stdin))
