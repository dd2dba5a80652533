"""How far grids, clusters, tests of autocorrelation and routes lie from h3's, scikit-learn's, esda's and NetworkX's."""

import itertools
import warnings

import geopandas
import numpy as np
import shapely
from ground import GEOD, distances, geodesics, in_degrees, main, points, worst

warnings.simplefilter("ignore")


def tiles(output, area, square_metres):
    """Of any cell's area on the ground, and of the share of the area that none covers, or two do."""
    cells, shapes = geopandas.read_file(output), geopandas.read_file(area)
    areas = [
        abs(GEOD.geometry_area_perimeter(shapely.orient_polygons(cell))[0]) for cell in cells.to_crs(4326).geometry
    ]
    whole, covered = shapely.union_all(shapes.geometry), shapely.union_all(cells.geometry)
    gaps = [whole.difference(covered).area / whole.area, shapely.area(cells.geometry.values).sum() / covered.area - 1]
    return max(
        worst(areas, [square_metres] * len(areas), square_metres), *gaps, float(not cells.intersects(whole).all())
    )


def h3_cells(output, area, resolution):
    import h3

    ours = geopandas.read_file(output)
    theirs = {
        cell for shape in geopandas.read_file(area).to_crs(4326).geometry for cell in h3.geo_to_cells(shape, resolution)
    }
    areas = [
        abs(GEOD.geometry_area_perimeter(shapely.orient_polygons(cell))[0]) / h3.cell_area(name, "m^2")
        for name, cell in zip(ours.h3, ours.geometry, strict=True)
    ]
    # H3 measures on a sphere.
    return float(set(ours.h3) != theirs or len(ours) != len(theirs) or np.abs(np.array(areas) - 1).max() > 0.01)


def pairwise(frame, xy, is_flat):
    return distances(frame.crs, is_flat)(xy[:, None], xy[None])


def dbscan(output, metres, least, is_flat=False):
    from sklearn.cluster import DBSCAN

    frame, xy = points(output)
    theirs = DBSCAN(metres, min_samples=least, metric="precomputed").fit_predict(pairwise(frame, xy, is_flat))
    return float((frame.cluster.fillna(-1) != theirs).mean()) if theirs.max() > 0 else 1


def kmeans(output, k, inertia):
    """By how much our sum of squares exceeds scikit-learn's, or differs from that of our own clusters."""
    from sklearn.cluster import KMeans

    frame, xy = points(output)
    lon, lat = in_degrees(frame.crs, xy)[0]
    xy = frame.to_crs(f"+proj=aeqd +lon_0={lon} +lat_0={lat} +datum=WGS84").geometry.get_coordinates().to_numpy()
    own = sum(((xy[frame.cluster == n] - xy[frame.cluster == n].mean(axis=0)) ** 2).sum() for n in range(k))
    return max(own / KMeans(k, n_init=10, random_state=0).fit(xy).inertia_ - 1, abs(inertia / own - 1))


def autocorrelation(source, field, arguments, result, output=None, is_flat=False):
    """The statistics' error. The p-values must agree within the noise of both sides' shuffles."""
    import esda
    from libpysal import weights
    from scipy.stats import false_discovery_control

    frame, rule = geopandas.read_file(source), arguments["neighbours"]
    if rule in ("rook", "queen"):
        w = {"rook": weights.Rook, "queen": weights.Queen}[rule].from_dataframe(frame, use_index=False)
    else:
        far = pairwise(*points(source), is_flat) + np.diag([np.inf] * len(frame))
        limit = arguments.get("distance") or np.sort(far)[:, [arguments["k"] - 1]]
        w = weights.W({n: list(np.flatnonzero(row)) for n, row in enumerate(far <= limit)})
    values = frame[field].to_numpy(float)
    np.random.seed(0)
    whole = esda.Moran(values, w, permutations=0 if output else 4999)
    errors = [abs(result["value"] - whole.I), abs(result["z"] - whole.z_norm)]
    if not output:
        return max(*errors, float(abs(result["p"] - whole.p_sim) > 0.05))
    ours, statistic = geopandas.read_file(output), arguments["statistic"]
    theirs = (
        esda.Moran_Local(values, w, permutations=0).Is
        if statistic == "local_moran"
        else esda.G_Local(values, w, "B", 0, star=True).Zs
    )
    random, p = np.random.default_rng(0), []
    for n in range(0, len(frame), 5):
        draws = random.permuted(np.tile(np.delete(values, n), (2000, 1)), axis=1)[:, : w.cardinalities[n]].sum(axis=1)
        own = values[w.neighbors[n]].sum()
        p.append(min((draws >= own - 1e-9).mean(), (draws <= own + 1e-9).mean()))
    adjusted = false_discovery_control(np.minimum(2 * ours.p, 1))
    return max(
        *errors, worst(ours[statistic], theirs), worst(ours.p_adjusted, adjusted), float(worst(ours.p[::5], p) > 0.05)
    )


def routes(source, origins, destinations, result, output, limit=None):
    """Lines have kmh and oneway, and the places are vertices. Relative errors of the minutes, or of the length within a limit."""
    import networkx

    frame, graph = geopandas.read_file(source), networkx.MultiDiGraph()
    node = lambda xy: (round(xy[0] % 360, 7), round(xy[1], 7))
    for line in frame.itertuples():
        for a, b in itertools.pairwise(in_degrees(frame.crs, np.array(line.geometry.coords))):
            metres = float(geodesics(a, b))
            for start, end in [(a, b)] * (line.oneway != "-1") + [(b, a)] * (line.oneway != "yes"):
                graph.add_edge(node(start), node(end), minutes=metres / line.kmh * 0.06, metres=metres)
    starts, ends = ([node(own) for own in in_degrees(frame.crs, np.array(given))] for given in (origins, destinations))
    times = [networkx.single_source_dijkstra_path_length(graph, start, weight="minutes") for start in starts]
    lines = geopandas.read_file(output)
    drawn = worst(
        lines.length_m,
        [GEOD.geometry_length(own) if own else np.nan for own in lines.to_crs(4326).geometry],
        lines.length_m + 1,
    )
    if limit is None:
        theirs = np.array([own.get(end, np.nan) for own in times for end in ends])
        return max(drawn, worst([row["minutes"] for row in result["rows"]], theirs, theirs + 1e-3))
    lengths = []
    for own in times:
        shares = {}
        for a, b, edge in graph.edges(data=True):
            share = np.clip((limit - own.get(a, np.inf)) / edge["minutes"], 0, 1) * edge["metres"]
            shares[frozenset([a, b])] = min(edge["metres"], shares.get(frozenset([a, b]), 0) + share)
        lengths.append(sum(shares.values()))
    return max(drawn, worst(lines.length_m, lengths, np.array(lengths) + 1))


if __name__ == "__main__":
    main({check.__name__: check for check in [tiles, h3_cells, dbscan, kmeans, autocorrelation, routes]})
