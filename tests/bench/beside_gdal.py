"""Warps, a chain of three steps and zones, beside GDAL's own programs with all their threads and our options."""

from functools import partial

import numpy as np
import pyogrio.raw
import rasterio
import shapely
from harness import served
from layers import ZONES, voronoi, write_polygons
from programs import THREADS, flags, fresh, program, script
from rasters import dem, write_hills
from records import Job, Peer, Run, Target

SIDE, CRS = 6144, "EPSG:3035"
METHODS = {"nearest": "near", "bilinear": "bilinear", "cubic": "cubic", "average": "average"}
ALL_THREADS = ["--config", "GDAL_NUM_THREADS", "ALL_CPUS"]
EXACTEXTRACT = """
import json, sys, time, geopandas, pyogrio, rasterio
from exactextract import exact_extract
started = time.perf_counter()
found = exact_extract(sys.argv[1], geopandas.read_file(sys.argv[2]), ["median"])
print(json.dumps(dict(seconds=time.perf_counter() - started, medians=[zone["properties"]["median"] for zone in found])))
"""


def options(predictor):
    return {"COMPRESS": "DEFLATE", "TILED": "YES", "ZLEVEL": "1", "PREDICTOR": str(predictor)}


def source(bench, dtype, has_holes):
    """Holes are the tops of the hills, a tenth of the cells."""
    nodata, count = (0, 3) if dtype == "uint8" else (-9999, 1)

    def bands(hills, noise):
        cells = [hills / 12 + 20 * n + 2 * noise() for n in range(3)] if count == 3 else [hills + noise()]
        return [np.where(has_holes & (hills > 1930), nodata, band) for band in cells]

    layout = {"dtype": dtype, "count": count, "nodata": nodata}
    return bench.input(f"{dtype}{has_holes}.tif", lambda path: write_hills(path, bench.side(SIDE), bands, **layout))


def justify_warp(method, server):
    server.justify("crs_datum", "justify_crs_selection", dst_crs=CRS)
    server.justify("resampling", "justify_resampling_method", method=method)


def warp_job(bench, dtype, has_holes, method):
    uri, own, other = source(bench, dtype, has_holes), bench.workspace / "ours.tif", bench.workspace / "theirs.tif"
    creation = options(2 if dtype == "uint8" else 3)

    def ours():
        how = {"dst_crs": CRS, "resampling": method, "creation_options": creation}
        return served(
            bench.geowarrant, "raster_reproject", partial(justify_warp, method), uri=uri, output=fresh(own), **how
        )

    def gdalwarp(*more):
        how = ["-t_srs", CRS, "-r", METHODS[method], "-multi", *flags("-wo", THREADS), *ALL_THREADS, *more]
        return program("gdalwarp", "-q", *how, *flags("-co", creation | THREADS), uri, fresh(other))

    def check(*_):
        if method in ["bilinear", "cubic"]:
            gdalwarp("-wo", "XSCALE=1", "-wo", "YSCALE=1")
        with rasterio.open(own) as first, rasterio.open(other) as second:
            assert first.shape == second.shape and first.transform.almost_equals(second.transform, 1e-3)
            # Each places cells to an eighth of a cell, and the noise has a deviation of 1 or 2.
            difference = np.abs(first.read(1).astype("float32") - second.read(1))
        assert (difference > 20).mean() < 1e-3 and np.minimum(difference, 20).mean() < 0.1

    name = f"{'Byte RGB' if dtype == 'uint8' else 'Float32'}, {method}{', with holes' * has_holes}"
    return Job(name, ours, Peer("`gdalwarp`", gdalwarp), check, Target(2), runs=1)


def warps(bench):
    for dtype in ["float32", "uint8"]:
        for has_holes in [False, True]:
            for method in METHODS:
                yield from bench.race(warp_job(bench, dtype, has_holes, method))


def chain(bench):
    uri, own, other = dem(bench, 1, SIDE), bench.workspace / "ours.tif", bench.workspace / "theirs.tif"

    def ours():
        with bench.geowarrant() as server:
            justify_warp("bilinear", server)
            warped, first = server.call("raster_reproject", uri=str(uri), dst_crs=CRS, resampling="bilinear")
            slope, second = server.call("raster_terrain", uri=warped["output"]["uri"], product="slope")
            how = {"inputs": {"slope": {"uri": slope["output"]["uri"]}}, "expression": "slope > 10"}
            _, third = server.call("raster_calc", **how, output=str(fresh(own)), creation_options=options(1))
            return Run(first + second + third, server.peak_mib())

    def pipeline():
        steps = [
            ["read", uri],
            ["reproject", "--dst-crs", CRS, "--resampling", "bilinear", *flags("--wo", THREADS)],
            ["slope"],
            ["reclassify", "--ot", "Byte", "--mapping", "[0,10]=0;(10,90]=1;NO_DATA=0"],
            ["write", *flags("--co", options(1) | THREADS), fresh(other)],
        ]
        return program("gdal", "raster", "pipeline", *ALL_THREADS, *(word for step in steps for word in ["!", *step]))

    def check(*_):
        with rasterio.open(own) as first, rasterio.open(other) as second:
            # GDAL's wider kernel smooths the noise more, which moves the cells near the threshold.
            assert first.shape == second.shape and ((first.read(1) == 1) == (second.read(1) == 1)).mean() > 0.9

    peer = Peer("`gdal raster pipeline`", pipeline, 1)
    yield from bench.race(Job("Warp, slope and threshold", ours, peer, check, Target(3)))


def zones(bench):
    uri, own, other = dem(bench, 1, SIDE), bench.workspace / "ours.gpkg", bench.workspace / "theirs.gpkg"
    with rasterio.open(uri) as raster:
        bounds, random = raster.bounds, np.random.default_rng(1)
    width = bounds.right - bounds.left
    middles = shapely.points(
        random.uniform(np.add(bounds[:2], width / 8), np.subtract(bounds[2:], width / 8), (100, 2))
    )
    small = bench.input("small.gpkg", lambda path: write_polygons(path, voronoi(random, bench.count(ZONES), bounds)))
    large = bench.input("large.gpkg", lambda path: write_polygons(path, shapely.buffer(middles, width / 9)))

    def ours(layer, stats):
        def justify(server):
            server.justify("aggregation", "justify_aggregation_strategy", statistic=", ".join(stats))

        return served(bench.geowarrant, "zonal_stats", justify, uri=uri, zones=layer, output=fresh(own), stats=stats)

    def column(path, name):
        return pyogrio.raw.read(path, columns=[name])[3][0]

    def means(name, layer, ratio):
        def theirs(strategy):
            how = ["--pixels", "fractional", "--strategy", strategy, *(f"--stat={stat}" for stat in stats)]
            return program(
                "gdal", "raster", "zonal-stats", "-q", *ALL_THREADS, "--zones", layer, *how, uri, fresh(other)
            )

        def check(*_):
            assert np.allclose(column(own, "mean"), column(other, "mean"), rtol=1e-5)

        stats = ["count", "mean", "min", "max"]
        run = partial(ours, layer, stats)
        peers = [Peer(f"`gdal raster zonal-stats`, by {way}", partial(theirs, way), 1) for way in ["feature", "raster"]]
        return [Job(name, run, peer, check, Target(ratio)) for peer in peers]

    def check_medians(_, theirs):
        # It interpolates between the values either side.
        assert np.allclose(column(own, "median"), theirs["medians"], atol=0.5)

    yield from bench.race(*means("10,000 zones", small, 4))
    yield from bench.race(*means("100 large overlapping zones", large, 1))
    peer = Peer("exactextract", partial(script, EXACTEXTRACT, uri, small), 1)
    yield from bench.race(
        Job("Medians of 10,000 zones", partial(ours, small, ["median"]), peer, check_medians, Target(1))
    )
