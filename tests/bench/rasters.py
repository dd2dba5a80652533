"""The benchmark's rasters: tiled DEFLATE GeoTIFFs of 10 m cells in UTM, written a strip at a time."""

import numpy as np
import rasterio
from rasterio.windows import Window

SIDE = 8192
STRIP = 1024


def write_hills(path, side, bands_of, **layout):
    """`bands_of` takes a strip of hills, and a function that gives noise for it."""
    x, random = np.arange(side, dtype="float32"), np.random.default_rng(1)
    grid = {"crs": "EPSG:32633", "transform": rasterio.transform.from_origin(460_000, 5_200_000, 10, 10)}
    storage = {"tiled": True, "compress": "deflate", "bigtiff": "if_safer", "num_threads": "all_cpus"}
    with rasterio.open(path, "w", width=side, height=side, **grid, **storage, **layout) as raster:
        for top in range(0, side, STRIP):
            y = x[top : top + STRIP]
            hills = (
                1500 + 600 * np.outer(np.sin(y / 700), np.cos(x / 450)) + 80 * np.outer(np.cos(y / 53), np.sin(x / 71))
            )
            bands = bands_of(hills, lambda shape=hills.shape: random.standard_normal(shape, dtype="float32"))
            raster.write(np.stack(bands).astype(layout["dtype"]), window=Window(0, top, side, len(y)))


def write_dem(path, side):
    write_hills(path, side, lambda hills, noise: [hills + noise()], dtype="float32", count=1, nodata=-9999)


def write_scene(path, side):
    """Red and near infrared."""

    def bands(hills, noise):
        return [2800 - hills + 40 * noise(), 1.8 * hills + 60 * noise()]

    write_hills(path, side, bands, dtype="uint16", count=2, nodata=0)


def dem(bench, scale=1, full=SIDE):
    side = bench.side(full, scale)
    return bench.input(f"dem{side}.tif", lambda path: write_dem(path, side))
