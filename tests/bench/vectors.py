"""Reprojecting, clipping and buffering 200,000 polygons, from one GeoPackage to another."""

import numpy as np
import pyogrio.raw
import shapely
from report import repeat, row
from servers import gdal_mcp, geowarrant

COLUMNS, ROWS, CORNERS = 500, 400, 24
WEST, SOUTH, SPACING = 460_000, 5_100_000, 100
MEMORY_LIMIT = 250


def write_polygons(path, polygons):
    count = len(polygons)
    fields = [np.arange(count), np.array([f"parcel {n}" for n in range(count)], dtype=object), shapely.area(polygons)]
    names = ["number", "name", "area"]
    pyogrio.raw.write(path, shapely.to_wkb(polygons), fields, names, geometry_type="Polygon", crs="EPSG:32633")


def parcels(workspace):
    """Uneven rings about 70 m across, on a grid in UTM."""
    path = workspace / "parcels.gpkg"
    if not path.exists():
        rows, columns = np.divmod(np.arange(COLUMNS * ROWS), COLUMNS)
        angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
        radii = np.random.default_rng(1).uniform(30, 40, (COLUMNS * ROWS, CORNERS))
        x = (WEST + SPACING * columns)[:, None] + radii * np.cos(angles)
        y = (SOUTH + SPACING * rows)[:, None] + radii * np.sin(angles)
        write_polygons(path, shapely.polygons(np.stack([x, y], axis=-1)))
    return path


def areas(path):
    """By parcel number, so the order of the features does not matter."""
    _, _, geometries, (numbers, *_) = pyogrio.raw.read(path)
    return np.bincount(numbers, shapely.area(shapely.from_wkb(geometries)), COLUMNS * ROWS)


def compare(workspace, cache, name, tool, target, arguments, only_ours=None, tolerance=1e-6):
    source, outputs = parcels(workspace), [workspace / "ours.gpkg", workspace / "theirs.gpkg"]

    def work(output, more):
        def run(server):
            output.unlink(missing_ok=True)
            server.justify("crs_datum", "justify_crs_selection", dst_crs="EPSG:3035")
            return server.call(tool, uri=str(source), output=str(output), **arguments, **more)

        return run

    ours = repeat(lambda: geowarrant(workspace, cache), work(outputs[0], only_ours or {}))
    theirs = repeat(lambda: gdal_mcp(workspace), work(outputs[1], {}))
    assert ours[0]["feature_count"] == theirs[0]["feature_count"], (ours[0], theirs[0])
    assert np.allclose(areas(outputs[0]), areas(outputs[1]), rtol=tolerance, atol=1e-3)
    verdict = "met" if ours[2] < MEMORY_LIMIT else "MISSED"
    row(f"{name} (limit {MEMORY_LIMIT} MiB, {verdict})", ours[1], theirs[1], target, (ours[2], theirs[2]))


def vector_reproject(workspace, cache):
    compare(workspace, cache, "Reproject polygons", "vector_reproject", 1, {"dst_crs": "EPSG:3035"})


def vector_clip(workspace, cache):
    box = [WEST + 5010, SOUTH + 5010, WEST + 45_010, SOUTH + 35_010]
    compare(workspace, cache, "Clip to a box", "vector_clip", 1, {"bounds": box})
    disc = shapely.Point(WEST + 25_000, SOUTH + 20_000).buffer(18_000, quad_segs=250)
    write_polygons(workspace / "mask.gpkg", np.array([disc]))
    compare(workspace, cache, "Clip to a mask", "vector_clip", 1, {"mask": str(workspace / "mask.gpkg")})


def vector_buffer(workspace, cache):
    # The two GEOS versions round a concave corner a little differently.
    compare(workspace, cache, "Buffer", "vector_buffer", 1.5, {"distance": 10}, tolerance=1e-3)
    on_the_ground = "Buffer on the ground, beside its planar one"
    compare(workspace, cache, on_the_ground, "vector_buffer", None, {"distance": 10}, {"unit": "m"}, 2e-3)
