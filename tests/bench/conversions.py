"""Reprojecting the DEM and making a COG of it, beside gdal-mcp and gdal_translate."""

from functools import partial

import numpy as np
import rasterio
from floors import floor
from harness import served
from programs import THREADS, flags, fresh, program
from rasters import dem
from records import TENTH, Figure, Job, Peer, Target

COG = {"PREDICTOR": "NO", "LEVEL": "6", "OVERVIEW_RESAMPLING": "AVERAGE"}
OUR_COG = {**COG, "PREDICTOR": "YES", "LEVEL": "1"}


def sizes(race):
    """The two sides' defaults differ, so the files do."""
    for whose, run in [("our", race.ours), ("gdal-mcp's", race.theirs)]:
        yield Figure(f"{race.job}: {whose} file", run.result["output"]["size"] / 2**20, "MiB")


def reproject(bench):
    yield from reproject_to(bench, "EPSG:3857")
    yield from reproject_to(bench, "EPSG:3035")


def reproject_to(bench, crs):
    own, other = bench.workspace / "ours.tif", bench.workspace / "theirs.tif"

    def justify(server):
        server.justify("crs_datum", "justify_crs_selection", dst_crs=crs)
        server.justify("resampling", "justify_resampling_method", method="cubic")

    def warp(start_server, output, scale=1):
        files = {"uri": dem(bench, scale), "output": fresh(output)}
        return served(start_server, "raster_reproject", justify, **files, dst_crs=crs, resampling="cubic")

    def check(*_):
        with rasterio.open(own) as first, rasterio.open(other) as second:
            assert first.shape == second.shape and first.transform.almost_equals(second.transform, 1e-3)
            assert first.compression == second.compression
            difference = np.abs(first.read(1, masked=True) - second.read(1, masked=True)).mean(dtype="float64")
        # The noise has a deviation of 1. Each places cells to an eighth of a cell, in its own chunks. EPSG:3035 also
        # turns the grid by 4 degrees, at which gdal-mcp's kernel grows wider and smooths that noise.
        assert difference < (0.2 if crs == "EPSG:3035" else 0.1), difference

    ours, peer = partial(warp, bench.geowarrant, own), Peer("gdal-mcp", partial(warp, bench.gdal_mcp, other))
    least = partial(floor, bench, [dem(bench)], [own])
    for race in bench.race(Job(f"Cubic reprojection to {crs}", ours, peer, check, Target(2.3), least, TENTH)):
        yield from [race, *sizes(race)]


def translate_to_cog(source, output, creation):
    options = flags("-co", {**creation, "COMPRESS": "DEFLATE", **THREADS})
    return program("gdal_translate", "-q", "-of", "COG", *options, source, fresh(output))


def cog(bench):
    own, default, other, translated, alike = (bench.workspace / f"cog{n}.tif" for n in range(5))

    def convert(start_server, output, creation, scale=1):
        options = {"driver": "COG", "compression": "deflate", "creation_options": creation}
        return served(start_server, "raster_convert", uri=dem(bench, scale), output=fresh(output), options=options)

    def job(name, ours, output, level, peer, expected, ratio):
        def check(*_):
            with rasterio.open(output) as first, rasterio.open(expected) as second:
                assert first.overviews(1) == second.overviews(1) and first.compression == second.compression
                assert np.array_equal(first.read(1), second.read(1))
                assert np.allclose(*(side.read(1, out_shape=(512, 512)) for side in [first, second]), atol=1e-2)

        return Job(name, ours, peer, check, Target(ratio), partial(floor, bench, [dem(bench)], [output], level), TENTH)

    same, by_default = partial(convert, bench.geowarrant, own, COG), partial(convert, bench.geowarrant, default, {})
    gdal_mcp = Peer("gdal-mcp", partial(convert, bench.gdal_mcp, other, COG))
    translate = Peer("`gdal_translate` with threads", partial(translate_to_cog, dem(bench), translated, COG))
    like_ours = Peer("`gdal_translate` with threads and those", partial(translate_to_cog, dem(bench), alike, OUR_COG))
    races = bench.race(
        job("COG, same options", same, own, 6, gdal_mcp, other, 1.5),
        job("COG, same options", same, own, 6, translate, translated, 0.95),
        job("COG, our default options", by_default, default, None, like_ours, alike, 1.5),
        job("COG, our default options", by_default, default, None, gdal_mcp, other, None),
    )
    yield from races
    for race in races[3:]:
        yield from sizes(race)
