"""The benchmark's layers: GeoPackages in UTM, whose density is the same at every scale."""

import geopandas
import numpy as np
import pyarrow.csv
import pyogrio.raw
import shapely

COLUMNS, ROWS, CORNERS = 500, 400, 24
WEST, SOUTH, SPACING = 460_000, 5_100_000, 100
POINTS, ZONES, READINGS = 1_000_000, 10_000, 5_000_000


def write_polygons(path, polygons):
    count = len(polygons)
    fields = [np.arange(count), np.array([f"parcel {n}" for n in range(count)], dtype=object), shapely.area(polygons)]
    names = ["number", "name", "area"]
    pyogrio.raw.write(path, shapely.to_wkb(polygons), fields, names, geometry_type="Polygon", crs="EPSG:32633")


def voronoi(random, count, bounds):
    seeds = shapely.multipoints(random.uniform(bounds[:2], bounds[2:], (count, 2)))
    return shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), shapely.box(*bounds))


def extent(bench, scale):
    west, south = WEST - SPACING / 2, SOUTH - SPACING / 2
    return west, south, west + SPACING * bench.side(COLUMNS, scale), south + SPACING * bench.side(ROWS, scale)


def parcels(bench, scale=1, with_district=False):
    """Uneven rings about 70 m across, on a grid. With districts, they are wide enough to overlap."""
    across = bench.side(COLUMNS, scale)
    count = across * bench.side(ROWS, scale)

    def write(path):
        rows, columns = np.divmod(np.arange(count), across)
        angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
        radii = np.random.default_rng(1).uniform(30, 40, (count, CORNERS)) + 20 * with_district
        x = (WEST + SPACING * columns)[:, None] + radii * np.cos(angles)
        y = (SOUTH + SPACING * rows)[:, None] + radii * np.sin(angles)
        shapes = shapely.polygons(np.stack([x, y], axis=-1))
        if not with_district:
            return write_polygons(path, shapes)
        district = rows * 10 // (rows[-1] + 1) * 10 + columns * 10 // across
        return geopandas.GeoDataFrame({"district": district}, geometry=shapes, crs=32633).to_file(path)

    return bench.input(f"{'districts' if with_district else 'parcels'}{count}.gpkg", write)


def zones(bench, scale=1):
    """Voronoi cells with about 40 vertices each, over the parcels' extent."""
    count = bench.count(ZONES, scale)

    def write(path):
        shapes = shapely.segmentize(voronoi(np.random.default_rng(2), count, extent(bench, scale)), 50)
        fields = {"zone": np.arange(count), "label": [f"zone {n}" for n in range(count)]}
        geopandas.GeoDataFrame(fields, geometry=shapes, crs=32633).to_file(path)

    return bench.input(f"zones{count}.gpkg", write)


def points(bench, scale=1):
    count, bounds = bench.count(POINTS, scale), extent(bench, scale)

    def write(path):
        random = np.random.default_rng(3)
        fields = {"number": np.arange(count), "people": random.integers(1, 9, count)}
        shapes = shapely.points(random.uniform(bounds[:2], bounds[2:], (count, 2)))
        geopandas.GeoDataFrame(fields, geometry=shapes, crs=32633).to_file(path)

    return bench.input(f"points{count}.gpkg", write)


def sites(bench, scale=1):
    count, bounds = bench.count(ZONES, scale), extent(bench, scale)

    def write(path):
        shapes = shapely.points(np.random.default_rng(4).uniform(bounds[:2], bounds[2:], (count, 2)))
        geopandas.GeoDataFrame({"site": np.arange(count)}, geometry=shapes, crs=32633).to_file(path)

    return bench.input(f"sites{count}.gpkg", write)


def as_parquet(layer, bench, scale=1):
    """In row groups that every reader can share among its cores."""
    source = layer(bench, scale)
    return bench.input(
        f"{source.stem}.parquet", lambda path: geopandas.read_file(source).to_parquet(path, row_group_size=1 << 17)
    )


def readings(bench, scale=1):
    """A table of 40 stations' measurements."""
    count = bench.count(READINGS, scale)

    def write(path):
        random = np.random.default_rng(5)
        columns = {
            "id": np.arange(count),
            "station": np.array([f"station {n}" for n in range(40)])[random.integers(0, 40, count)],
            "day": np.datetime64("2020-01-01") + random.integers(0, 1500, count),
            "level": random.normal(4, 1, count).round(2),
            "flow": random.uniform(0, 100, count).round(4),
        }
        pyarrow.csv.write_csv(pyarrow.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))

    return bench.input(f"readings{count}.csv", write)
