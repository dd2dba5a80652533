"""Holds the server's outputs to GeoPandas and pyproj, which share no code with its own overlay, joins and measures.

Usage: frames.py CHECK OUTPUT ARGUMENTS, the last being the call's as JSON. Prints JSON.
"""

import itertools
import json
import sys
import warnings

import geopandas
import numpy as np
import shapely

warnings.simplefilter("ignore")
check, output, call = sys.argv[1], geopandas.read_file(sys.argv[2]), json.loads(sys.argv[3])


def read(uri="uri", layer="layer"):
    frame = geopandas.read_file(call[uri], layer=call.get(layer))
    repaired = shapely.make_valid(frame.geometry.values, method="structure", keep_collapsed=False)
    return frame.set_geometry(np.where(frame.is_valid, frame.geometry.values, repaired), crs=frame.crs)


def both():
    own, other = read(), read("other", "other_layer")
    if other.crs != own.crs:
        # Its edges are straight in its own CRS.
        other = other.set_geometry(other.segmentize(0.002 if other.crs.is_geographic else 200)).to_crs(own.crs)
    return [frame[~frame.is_empty] for frame in (own, other)]


def by_key(frame, keys):
    groups = frame[~(frame.is_empty | frame.geometry.isna())].groupby(keys, dropna=False)
    return {str(key): shapely.union_all(group.geometry.values) for key, group in groups}


def disagreement(ours, theirs):
    """The size of what only one side has, as a share of the whole."""
    nothing = shapely.Polygon()
    size = shapely.area if any(shape.area for shape in theirs.values()) else shapely.length
    pairs = [(ours.get(key, nothing), theirs.get(key, nothing)) for key in {*ours, *theirs}]
    if size is shapely.length:
        apart = sum(abs(one.length - other.length) for one, other in pairs)
    else:
        apart = sum(one.symmetric_difference(other).area for one, other in pairs)
    return {"share": apart / sum(map(size, theirs.values())), "groups": [len(ours), len(theirs)]}


def overlay():
    """`keys` has a field of each layer, and `names` what the output calls them."""
    (own, other), keys, names = both(), call["keys"], call.get("names", call["keys"])
    own, other = (
        f[[key, "geometry"]].rename(columns={key: n}) for f, key, n in zip((own, other), keys, names, strict=True)
    )
    expected = geopandas.overlay(own, other, how=call["operation"], keep_geom_type=True)
    names = [name for name in names if name in expected]
    for frame in (expected, output):
        frame[names] = frame[names].astype(object).where(frame[names].notna(), "none")
    return {
        **disagreement(by_key(output, names), by_key(expected, names)),
        "valid": bool(output.dropna(subset="geometry").is_valid.all()),
    }


def dissolve():
    wanted = [(field, name) for field, names in call["aggregates"].items() for name in names]
    source, by = read(), call["by"]
    expected, ours = source.groupby(by, dropna=False).agg(call["aggregates"]), output.groupby(by, dropna=False).first()
    agree = [
        np.allclose(ours[f"{field}_{name}"].astype(float), expected[field, name], equal_nan=True)
        for field, name in wanted
    ]
    merged = source.dissolve(by, dropna=False, as_index=False)
    return {**disagreement(by_key(output, by), by_key(merged, by)), "statistics": agree}


def join():
    (own, other), keys = both(), call["keys"]
    own, other = (
        f[[key, "geometry"]].rename(columns={key: n}) for f, key, n in zip((own, other), keys, "ab", strict=True)
    )
    expected = geopandas.sjoin(own, other, predicate=call["predicate"])
    pairs = [
        sorted(map(str, zip(*columns, strict=True)))
        for columns in ([expected.a, expected.b], [output[name] for name in call["names"]])
    ]
    return {"same": pairs[0] == pairs[1], "count": len(expected)}


def on_the_globe(stored, repaired):
    """A ring that hops over the antimeridian is invalid only in the plane. Any other long edge runs as drawn."""
    rings = shapely.get_rings(shapely.get_parts(stored))
    longest = max((abs(np.diff(ring.xy[0])).max() for ring in rings), default=0)
    if 359 < longest < 359.999:
        return stored
    if not 180 < longest <= 359:
        return repaired

    def in_degrees(ring):
        pairs = itertools.pairwise(np.array(ring.coords))
        counts = [(a, b, int(np.ceil(abs(a - b)[0])) if abs(a - b)[0] > 180 else 1) for a, b in pairs]
        return np.concatenate([np.linspace(a, b, count, endpoint=False) for a, b, count in counts])

    return shapely.MultiPolygon([(in_degrees(part.exterior), part.interiors) for part in shapely.get_parts(repaired)])


def measure():
    """The largest relative differences from pyproj's geodesic areas and lengths."""
    source = read()
    if source.crs.is_geographic:
        stored = geopandas.read_file(call["uri"], layer=call.get("layer")).geometry
        source = source.set_geometry(list(map(on_the_globe, stored, source.geometry)), crs=source.crs)
    geod, shapes = source.crs.get_geod(), source.to_crs(source.crs.geodetic_crs).geometry

    def size(shape):
        parts = shapely.get_parts(shape)
        rings = [(1 if n == 0 else -1, ring) for part in parts for n, ring in enumerate(shapely.get_rings(part))]
        area = sum(sign * abs(geod.polygon_area_perimeter(*ring.xy)[0]) for sign, ring in rings)
        return area, sum(geod.geometry_length(line) for line in [ring for _, ring in rings] or parts)

    expected = np.array([size(shape) for shape in shapes])
    ours = output.reindex(columns=["area_m2", "perimeter_m", "length_m"]).fillna(0)
    ours = np.column_stack([ours.area_m2, ours.perimeter_m + ours.length_m])
    return {"worst": (np.abs(ours - expected) / np.maximum(expected, 1000)).max(axis=0).tolist(), "count": len(ours)}


def distances():
    """For each point of the output, the least geodesic distance to the outlines of `other`, by brute force."""
    other = read("other", "other_layer")
    outlines = [shape.boundary if shape.area else shape for shape in other.geometry]
    places = geopandas.GeoSeries(outlines, crs=other.crs).segmentize(call["step"]).to_crs(4326).get_coordinates()
    geod = geopandas.GeoSeries(crs=4326).crs.get_geod()
    points = output.to_crs(4326).geometry
    return [geod.inv(places.x, places.y, np.full(len(places), p.x), np.full(len(places), p.y))[2].min() for p in points]


print(json.dumps({function.__name__: function for function in [overlay, dissolve, join, measure, distances]}[check]()))
