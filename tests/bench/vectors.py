"""Reprojecting, clipping and buffering 200,000 polygons beside gdal-mcp, from one GeoPackage to another."""

from functools import partial

import numpy as np
import pyogrio.raw
import shapely
from floors import floor, part
from harness import served
from layers import COLUMNS, ROWS, SOUTH, WEST, parcels, write_polygons
from programs import fresh
from records import TENTH, Job, Peer, Target

MEMORY_LIMIT, CRS = 250, "EPSG:3035"


def areas(path):
    """By parcel number, so the order of the features does not matter."""
    _, _, geometries, (numbers, *_) = pyogrio.raw.read(path)
    return np.bincount(numbers, shapely.area(shapely.from_wkb(geometries)), COLUMNS * ROWS)


def compare(bench, tool, arguments_at, variants, bounds=None):
    """A variant is a name, a target ratio, arguments that only we get, and a tolerance. They share the peer's runs."""
    other = bench.workspace / "theirs.gpkg"

    def justify(server):
        server.justify("crs_datum", "justify_crs_selection", dst_crs=CRS)

    def call(start_server, output, more, scale=1):
        files = {"uri": parcels(bench, scale), "output": fresh(output)}
        return served(start_server, tool, justify, **files, **arguments_at(scale), **more)

    def job(output, name, ratio, more, tolerance):
        def check(ours, theirs):
            assert ours["feature_count"] == theirs["feature_count"] > 0, (ours, theirs)
            assert np.allclose(areas(output), areas(other), rtol=tolerance, atol=1e-3)

        least = partial(floor, bench, [part(parcels(bench), bounds=bounds)], [output])
        ours = partial(call, bench.geowarrant, output, more)
        return Job(name, ours, peer, check, Target(ratio, mib=MEMORY_LIMIT), least, TENTH)

    peer = Peer("gdal-mcp", partial(call, bench.gdal_mcp, other, {}))
    return bench.race(*(job(bench.workspace / f"ours{n}.gpkg", *variant) for n, variant in enumerate(variants)))


def vector_reproject(bench):
    yield from compare(bench, "vector_reproject", lambda _: {"dst_crs": CRS}, [("Reproject polygons", 1, {}, 1e-6)])


def vector_clip(bench):
    def place(east, north, scale):
        return [WEST + bench.side(east, scale), SOUTH + bench.side(north, scale)]

    def box(scale=1):
        return place(5010, 5010, scale) + place(45_010, 35_010, scale)

    def disc(scale=1):
        return shapely.Point(place(25_000, 20_000, scale)).buffer(bench.side(18_000, scale), quad_segs=250)

    def mask(scale):
        return {"mask": bench.input(f"mask{scale}.gpkg", lambda path: write_polygons(path, np.array([disc(scale)])))}

    yield from compare(bench, "vector_clip", lambda at: {"bounds": box(at)}, [("Clip to a box", 1, {}, 1e-6)], box())
    yield from compare(bench, "vector_clip", mask, [("Clip to a mask", 1, {}, 1e-6)], disc().bounds)


def vector_buffer(bench):
    # The two GEOS versions round a concave corner a little differently.
    variants = [("Buffer", 1.5, {}, 1e-3), ("Buffer on the ground, beside a planar one", None, {"unit": "m"}, 2e-3)]
    yield from compare(bench, "vector_buffer", lambda _: {"distance": 10}, variants)
