"""Grids, clusters, hot spots and routes, beside the fastest peer of each, from files to a file."""

import geopandas
import numpy as np
import shapely
from columnar import in_python, read
from harness import served
from layers import SOUTH, WEST, extent, points, voronoi
from programs import fresh
from records import Job, Peer, Target

MODULES = "numpy as np, geopandas, pandas, pyarrow, pyogrio, shapely"
READ = "frame = geopandas.read_file(inputs[0], use_arrow=True)\n"
WRITE = "\nframe.to_file(output, use_arrow=True)"


def race(bench, name, tool, arguments, peer, summary, tolerance=1e-9):
    """`peer` is its name, its modules, its work and its inputs. `summary` gives numbers that both outputs must share."""
    (label, modules, work, *inputs), own, other = peer, bench.workspace / "ours.gpkg", bench.workspace / "theirs.gpkg"

    def check(*_):
        assert np.allclose(summary(read(own)), summary(read(other)), rtol=tolerance), name

    def ours():
        return served(bench.geowarrant, tool, output=fresh(own), **arguments)

    theirs = Peer(label, lambda: in_python(f"{MODULES}, {modules}", work + WRITE)(inputs, fresh(other)), 1)
    return bench.race(Job(name, ours, theirs, check, Target(2)))


def grids(bench):
    side = bench.side(800) * 100
    work = f"""
x, y = np.meshgrid(*[corner + np.arange(0, {side}, 100) for corner in ({WEST}, {SOUTH})])
frame = geopandas.GeoDataFrame(dict(id=np.arange(x.size)), geometry=shapely.box(x, y, x + 100, y + 100).ravel(), crs=32633)"""
    squares = {"bbox": [WEST, SOUTH, WEST + side, SOUTH + side], "crs": "EPSG:32633", "shape": "square", "size": 100}
    yield from race(
        bench,
        "640,000 squares",
        "vector_grid",
        squares,
        ("Shapely", "shapely", work),
        lambda frame: [len(frame), *frame.total_bounds],
    )
    box = [10, 46, 10 + 2 * bench.share() ** 0.5, 46 + 1.5 * bench.share() ** 0.5]
    work = f"""
names = h3.geo_to_cells(shapely.box(*{box}), 9)
rings = [h3.cell_to_boundary(name) for name in names]
shapes = shapely.polygons(shapely.linearrings(np.concatenate(rings)[:, ::-1], indices=np.repeat(np.arange(len(rings)), list(map(len, rings)))))
frame = geopandas.GeoDataFrame(dict(h3=names), geometry=shapes, crs=4326)"""
    yield from race(
        bench,
        "250,000 H3 cells",
        "vector_grid",
        {"bbox": box, "shape": "h3", "resolution": 9},
        ("h3", "h3", work),
        lambda frame: [len(frame), *frame.total_bounds],
    )


def clusters(bench):
    uri, places = points(bench), READ + "xy = shapely.get_coordinates(frame.geometry.values)\n"
    peer = (
        "scikit-learn",
        "sklearn.cluster",
        places + "frame['cluster'] = sklearn.cluster.DBSCAN(50, n_jobs=-1).fit_predict(xy)",
        uri,
    )
    yield from race(
        bench,
        "DBSCAN of a million points",
        "vector_cluster",
        {"uri": uri, "method": "dbscan", "distance": 50},
        peer,
        lambda frame: frame.cluster.fillna(-1),
    )

    def inertia(frame):
        xy = frame.geometry.get_coordinates()
        return ((xy - xy.groupby(frame.cluster).transform("mean")) ** 2).to_numpy().sum()

    peer = (
        "scikit-learn",
        "sklearn.cluster",
        places + "frame['cluster'] = sklearn.cluster.KMeans(20, random_state=0).fit_predict(xy)",
        uri,
    )
    yield from race(
        bench, "20 k-means of them", "vector_cluster", {"uri": uri, "method": "kmeans", "k": 20}, peer, inertia, 0.03
    )


def hot_spots(bench):
    count = bench.count(100_000)

    def write(path):
        random = np.random.default_rng(7)
        shapes = voronoi(random, count, extent(bench, 1))
        level = np.sin(shapely.get_x(shapely.centroid(shapes)) / 3000) + random.normal(0, 1, count)
        geopandas.GeoDataFrame({"level": level}, geometry=shapes, crs=32633).to_file(path)

    uri = bench.input(f"levels{count}.gpkg", write)
    # The peer's code is compiled before its clock starts.
    modules = "esda, libpysal; esda.Moran_Local(np.arange(9.0), libpysal.weights.lat2W(3, 3), keep_simulations=False)"
    work = """
found = esda.Moran_Local(frame.level.to_numpy(), libpysal.weights.Queen.from_dataframe(frame, use_index=False), keep_simulations=False)
frame = frame.assign(local_moran=found.Is, p=found.p_sim)"""
    how = {"uri": uri, "field": "level", "statistic": "local_moran", "neighbours": "queen"}
    yield from race(
        bench,
        "Local Moran of 100,000 polygons",
        "spatial_autocorrelation",
        how,
        ("esda", modules, READ + work, uri),
        lambda frame: frame.local_moran.mean(),
        1e-4,
    )


def routes(bench):
    side = bench.side(400)
    random = np.random.default_rng(8)
    nodes = np.stack(
        np.meshgrid(WEST + 100.0 * np.arange(side), SOUTH + 100.0 * np.arange(side)), axis=-1
    ) + random.uniform(-30, 30, (side, side, 2))

    def write(path):
        ends = [
            np.stack(pair, axis=2).reshape(-1, 2, 2)
            for pair in [(nodes[:, :-1], nodes[:, 1:]), (nodes[:-1], nodes[1:])]
        ]
        geopandas.GeoDataFrame(geometry=shapely.linestrings(np.concatenate(ends)), crs=32633).to_file(path)

    uri, places = (
        bench.input(f"streets{side}.gpkg", write),
        random.choice(nodes.reshape(-1, 2), 200, replace=False).tolist(),
    )
    work = f"""
corners, numbers = np.unique(shapely.get_coordinates(frame.geometry.values).view(complex), return_inverse=True)
graph, places = igraph.Graph(edges=numbers.reshape(-1, 2)), np.searchsorted(corners, np.array({places}).view(complex).ravel())
found = graph.distances(places, places, frame.length.tolist())
frame = geopandas.GeoDataFrame(dict(length_m=np.ravel(found)), geometry=[None] * len(places) ** 2, crs=32633)"""
    how = {"uri": uri, "operation": "matrix", "origins": places, "destinations": places}
    # Ours are on the ground, and theirs on the map.
    yield from race(
        bench,
        "200 by 200 trips over 320,000 streets",
        "network_route",
        how,
        ("igraph", "igraph", READ + work, uri),
        lambda frame: frame.length_m,
        1e-3,
    )
