"""Measures GeoJSON files with shapely and pyproj, which share no code with the server's own geometry.

Usage: shapes.py buffer SOURCE BUFFERED EPSG | coverage FILE | areas FILE | lengths FILE | ground_areas FILE
| simplified FILE TOLERANCE. Prints JSON.
"""

import json
import sys
from pathlib import Path

import numpy as np
import shapely
from pyproj import Geod, Transformer

GEOD = Geod(ellps="WGS84")


def read(name):
    features = json.loads(Path(name).read_text())["features"]
    return [shapely.geometry.shape(feature["geometry"]) if feature["geometry"] else None for feature in features]


def outline(shape):
    return shape.boundary if shape.area > 0 else shape


def buffer(source, buffered, epsg):
    """The least and greatest geodesic distance from a buffer's outline, edges included, to its source's."""
    to_degrees = Transformer.from_crs(int(epsg), 4326, always_xy=True)

    def places(shape, count):
        points = shapely.get_coordinates(shapely.segmentize(shape, shape.length / count) if shape.length else shape)
        lon, lat = to_degrees.transform(*points.T)
        # Where a shape is cut open along the map's edge or a pole, that is no part of its outline.
        is_true = (np.abs(np.abs(lon) - 180) > 1e-6) & (np.abs(lat) < 90 - 1e-6)
        return np.column_stack([lon, lat])[is_true | (len(points) == 1)]

    report = []
    for before, after in zip(read(source), read(buffered), strict=True):
        inner, outer = places(outline(before), 8000), places(after.boundary, 300)
        outer = outer[:: max(1, len(outer) // 150)]
        distances = [GEOD.inv(*inner.T, *np.broadcast_to(place, inner.shape).T)[2].min() for place in outer]
        covers = after.covers(before) or before.covers(after)
        report.append({"range": [min(distances), max(distances)], "sound": bool(after.is_valid and covers)})
    return report


def coverage(name):
    shapes = read(name)
    whole = shapely.union_all(shapes)
    holes = [shapely.Polygon(ring).area for part in shapely.get_parts(whole) for ring in part.interiors]
    return {
        "valid": all(shape.is_valid for shape in shapes),
        "overlap": sum(shape.area for shape in shapes) - whole.area,
        "gaps": sum(holes),
        "vertices": int(shapely.get_num_coordinates(shapes).sum()),
    }


def simplified(name, tolerance):
    return shapely.get_coordinates(shapely.simplify(read(name), float(tolerance), False)).ravel().tolist()


def areas(name):
    return [shape and shape.area for shape in read(name)]


def lengths(name):
    return [shape and shape.length for shape in read(name)]


def ground_areas(name):
    """Of shapes in degrees, whose edges are straight there."""
    return [abs(GEOD.geometry_area_perimeter(shapely.segmentize(shape, 0.001))[0]) for shape in read(name)]


MEASURES = {measure.__name__: measure for measure in [buffer, coverage, simplified, areas, lengths, ground_areas]}
print(json.dumps(MEASURES[sys.argv[1]](*sys.argv[2:])))
