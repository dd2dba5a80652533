"""How far rasters of distances, windows, densities and estimates lie from pyproj's, SciPy's, scikit-image's and PyKrige's."""

import geopandas
import numpy as np
import shapely
from ground import Raster, distances, geodesics, in_degrees, main, points, worst
from scipy import interpolate, ndimage, sparse


def distance(output, sources, to="shapes"):
    """As a share of the distance plus a cell."""
    ours = Raster(output)
    cell, is_inside = geodesics(ours.degrees[0, 0], ours.degrees[1, 1]), lambda _: False
    if sources.endswith(".tif"):
        marks = Raster(sources)
        chosen = np.isnan(marks.cells) if to == "nodata" else np.nan_to_num(marks.cells) != 0
        places, ids = marks.degrees[chosen], marks.cells[chosen]
    else:
        frame = geopandas.read_file(sources)
        whole = shapely.union_all(frame.to_crs(ours.crs).geometry)
        shapes = np.array([shapely.union_all(frame.geometry).boundary]) if to == "edge" else frame.geometry.values
        step = cell / 4 / (111_000 if frame.crs.is_geographic else 1)
        xy, ids = shapely.get_coordinates(shapely.segmentize(shapes, step), return_index=True)
        places = in_degrees(frame.crs, xy)
        if to == "shapes":
            turns = [-360, 0, 360] if frame.crs.is_geographic and ours.crs.is_geographic else [0]
            is_inside = lambda xy: shapely.contains_xy(whole, xy[0] + np.array(turns), xy[1]).any()
    errors = []
    for cell_at in ours.picks(60):
        far = geodesics(ours.degrees[cell_at], places)
        least = 0 if is_inside(ours.xy[cell_at]) else far.min()
        # Right beside a line, its vertices are too far apart to stand for it.
        if least == 0 or least > 8 * cell or sources.endswith(".tif") or len(places) < 100:
            errors.append(abs(ours.cells[cell_at] - least) / (least + cell))
        if len(ours.bands) > 1 and least > 0:
            errors.append((far[ids == ours.bands[1][cell_at]].min(initial=1e99) - least) / (least + cell))
    return worst(errors, np.zeros(len(errors)))


def cost(output, costs, is_flat=False, wraps=False):
    """The sources are the cells where the output is 0."""
    ours, friction = Raster(output), Raster(costs)
    if is_flat:
        from skimage.graph import MCP_Geometric

        solver = MCP_Geometric(np.nan_to_num(friction.cells, nan=-1), sampling=[friction.transform.a] * 2)
        theirs = solver.find_costs(np.argwhere(ours.cells == 0))[0]
    else:
        numbers, links = np.arange(ours.cells.size).reshape(ours.cells.shape), []
        numbers = np.hstack([numbers, numbers[:, :1]]) if wraps else numbers
        for one, other in (
            [np.s_[:, :-1], np.s_[:, 1:]],
            [np.s_[:-1], np.s_[1:]],
            [np.s_[:-1, :-1], np.s_[1:, 1:]],
            [np.s_[:-1, 1:], np.s_[1:, :-1]],
        ):
            links.append(np.stack([numbers[one].ravel(), numbers[other].ravel()]))
        a, b = np.unique(np.hstack(links), axis=1)
        places, each = ours.degrees.reshape(-1, 2), friction.cells.ravel()
        weights = geodesics(places[a], places[b]) * (each[a] + each[b]) / 2
        open_ = ~np.isnan(weights)
        graph = sparse.csr_array((weights[open_], (a[open_], b[open_])), shape=[each.size] * 2)
        theirs = sparse.csgraph.dijkstra(graph, False, np.flatnonzero(ours.cells == 0), min_only=True)
    theirs = np.where(np.isinf(theirs), np.nan, theirs).reshape(ours.cells.shape)
    return worst(ours.cells, theirs, theirs + 1)


def majority(values):
    kinds, counts = np.unique(values, return_counts=True)
    return kinds[counts.argmax()]


STATISTICS = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "majority": majority,
    "min": np.min,
    "max": np.max,
    "range": np.ptp,
    "std": np.std,
}


def focal(output, source, statistic, radius, is_flat=False, rim=2e-4):
    """Over some cells, but for those whose window has one right on its edge. Relative to the value plus 1."""
    ours, given = Raster(output), Raster(source)
    found, expected, known = [], [], ~np.isnan(given.cells)
    for cell in ours.picks(25):
        far = (
            np.linalg.norm(given.xy - given.xy[cell], axis=-1)
            if is_flat
            else geodesics(given.degrees[cell], given.degrees)
        )
        values = given.cells[known & (far <= radius * (1 + 1e-9))]
        if statistic == "gaussian":
            value = np.average(given.cells[known], weights=np.exp(-0.5 * (far[known] / radius) ** 2))
        elif not is_flat and (np.abs(far / radius - 1) < rim).any():
            continue
        else:
            value = STATISTICS[statistic](values) if len(values) else np.nan
        found.append(ours.cells[cell])
        expected.append(value if known[cell] or statistic == "sum" else np.nan)
    return worst(found, expected, np.abs(expected) + 1)


def scipy_filter(output, source, statistic, cells):
    """On every cell, with the raster's edge left out of each window."""
    ours, given = Raster(output).cells, Raster(source).cells
    if statistic == "gaussian":
        theirs = ndimage.gaussian_filter(given, cells, mode="constant") / ndimage.gaussian_filter(
            np.ones_like(given), cells, mode="constant"
        )
    elif statistic == "square":
        theirs = ndimage.uniform_filter(given, 2 * cells + 1, mode="constant") * (2 * cells + 1) ** 2
    else:
        from scipy.signal import fftconvolve

        theirs = fftconvolve(given, np.hypot(*np.ogrid[-cells : cells + 1, -cells : cells + 1]) <= cells, mode="same")
    return worst(ours, theirs, np.abs(theirs) + 1)


def fill(output, source, metres):
    """The nearest cell with data in each quadrant, by geodesics. The share of some voids that differ."""
    ours, given = Raster(output), Raster(source)
    (rows, columns), wrong = np.indices(given.cells.shape), []
    for row, column in np.argwhere(np.isnan(given.cells))[::17]:
        far = np.where(np.isnan(given.cells), np.inf, geodesics(given.degrees[row, column], given.degrees))
        quadrants = [
            np.where(((rows <= row) == up) & ((columns <= column) == left), far, np.inf)
            for up in (0, 1)
            for left in (0, 1)
        ]
        near = [(own.min(), given.cells.flat[own.argmin()]) for own in quadrants if own.min() <= metres]
        value = np.average([v for _, v in near], weights=[1 / d for d, _ in near]) if near else np.nan
        wrong.append(not np.isclose(ours.cells[row, column], value, rtol=1e-4, equal_nan=True))
    return float(np.mean(wrong))


def density(output, sources, bandwidth, kernel="gaussian", field=None, is_flat=False):
    """As a share of the peak."""
    ours = Raster(output)
    frame, xy = points(sources, ours.crs)
    weights, cells, measure = frame[field].to_numpy() if field else 1, ours.picks(150), distances(ours.crs, is_flat)
    square = (measure(np.array([ours.xy[cell] for cell in cells])[:, None], xy[None]) / bandwidth) ** 2
    shape = np.exp(-square / 2) / (2 * np.pi) if kernel == "gaussian" else 3 / np.pi * np.maximum(1 - square, 0) ** 2
    theirs = (shape * weights).sum(axis=1) / bandwidth**2 * 1e6
    return worst([ours.cells[cell] for cell in cells], theirs, np.nanmax(ours.cells))


def estimate(output, sources, field, result, is_flat=False):
    """As a share of the values' deviation, and for a variance of the sill."""
    ours = Raster(output)
    frame, xy = points(sources, ours.crs)
    values, cells = frame[field].to_numpy(float), ours.picks(60)
    places, found = np.array([ours.xy[cell] for cell in cells]), np.array([ours.bands[:, *cell] for cell in cells])
    if result["method"] in ("idw", "nearest"):
        far = distances(ours.crs, is_flat)(places[:, None], xy[None])
        weights = (far <= np.sort(far)[:, [result["neighbours"] - 1]]) / far**2
        return worst(found[:, 0], weights @ values / weights.sum(axis=1), values.std())
    if not is_flat:
        import pyproj

        lon, lat = ours.degrees[ours.cells.shape[0] // 2, ours.cells.shape[1] // 2]
        local = pyproj.Transformer.from_crs(
            ours.crs, f"+proj=stere +lon_0={lon} +lat_0={lat} +datum=WGS84", always_xy=True
        )
        xy, places = (np.stack(local.transform(*own.T), axis=1) for own in (xy, places))
    if result["method"] == "linear":
        return worst(found[:, 0], interpolate.griddata(xy, values, places), values.std())
    from pykrige import OrdinaryKriging

    model = result["variogram"]
    numbers = {"sill": model["sill"], "range": model["range_m"], "nugget": model["nugget"]}
    kriged = lambda kept: OrdinaryKriging(*xy[kept].T, values[kept], model["model"], numbers)
    window = {"backend": "loop", "n_closest_points": result["neighbours"]} if result["neighbours"] < len(xy) else {}
    theirs, variance = kriged(slice(None)).execute("points", *places.T, **window)
    errors = [worst(found[:, 0], theirs, values.std()), worst(found[:, 1], variance, model["sill"])]
    if not window:
        left_out = [kriged(np.arange(len(xy)) != n).execute("points", *xy[[n]].T)[0][0] for n in range(len(xy))]
        errors.append(abs(result["cross_validation"][0]["rmse"] / np.sqrt(np.mean((left_out - values) ** 2)) - 1))
    return max(errors)


if __name__ == "__main__":
    main({check.__name__: check for check in [distance, cost, focal, scipy_filter, fill, density, estimate]})
