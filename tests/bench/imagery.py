"""Trends, changes and classes of imagery, beside cdts, pyxccd, NumPy and scikit-learn."""

from datetime import date
from pathlib import Path

import geopandas
import imagery_peers  # noqa: F401 - puts the oracles on the path
import numpy as np
import rasterio
import shapely
from harness import served
from programs import fresh, script
from rasters import write_hills
from records import TENFOLD, Job, Peer, Target
from series import ROLES, burnt, cleared, clouded, in_years, seasonal

PEER = f"import sys; sys.path.append({str(Path(__file__).parent)!r}); import imagery_peers as p; p.timed(*sys.argv[1:])"
TARGET = Target(2, memory_growth=2)
YEARS = [date(1990 + year, 8, 1) for year in range(35)]
MONTHS = [date(2015 + month // 12, month % 12 + 1, 1) for month in range(72)]
IMAGE_SIDE, MAP_SIDE = 2048, 8192
MEANS = np.array([[500, 700, 500, 300, 200, 150], [400, 700, 450, 3000, 1500, 700], [550, 900, 700, 3300, 1900, 1000]])
MEANS = np.array([*MEANS, [1200, 1400, 1500, 2200, 2400, 2100], [1300, 1700, 2000, 2700, 3200, 2700]])


def stack(bench, name, full, dates, cells_of, roles=("nbr",)):
    """`cells_of` takes a generator and a shape, and gives cells by date, band, row and column."""
    random = np.random.default_rng(1)

    def write(path, side):
        def bands(hills, _):
            return np.concatenate(
                [cells_of(random, rows.shape).astype("float32") for rows in np.array_split(hills, 16)], 2
            )

        layout = {"dtype": "float32", "count": len(dates) * len(roles), "nodata": np.nan, "interleave": "band"}
        write_hills(path, side, lambda *given: np.concatenate(bands(*given)), zlevel=1, **layout)
        with rasterio.open(path, "r+") as file:
            file.descriptions = [f"{role} {day}" for day in dates for role in roles]
            file.update_tags(DATED_STACK="1")

    return lambda scale: bench.input(f"{name}{(side := bench.side(full, scale))}.tif", lambda path: write(path, side))


def race(bench, name, tool, source, arguments, peers, check, *extra):
    """`peers` has each one's function in `imagery_peers`, and `check` takes both sides' cells."""
    own = bench.workspace / "ours.tif"

    def ours(scale=1):
        return served(bench.geowarrant, tool, uri=source(scale), output=fresh(own), overwrite=True, **arguments)

    def job(peer, function):
        other = bench.workspace / f"{function}.tif"

        def compare(*_):
            with rasterio.open(own) as first, rasterio.open(other) as second:
                check(first.read(), second.read())

        run = Peer(peer, lambda: script(PEER, function, source(1), fresh(other), *extra), 1)
        return Job(name, ours, run, compare, TARGET, growth=TENFOLD)

    return bench.race(*(job(*peer) for peer in peers.items()))


def equal(ours, theirs):
    assert np.isclose(ours, theirs, 1e-4, 1e-4, equal_nan=True).mean() > 0.9999


def agreeing(share):
    def check(ours, theirs):
        found = np.isclose(ours[0], theirs[0], 0, 0, equal_nan=True).mean()
        assert found >= share, found

    return check


def series(bench):
    def cycles(random, shape):
        values = seasonal(in_years(MONTHS).reshape(-1, 1, 1, 1), random, shape)
        return clouded(np.round(values + random.normal(0, 0.03, values.shape), 4), 0.2, random)

    yearly = stack(bench, "yearly", 512, YEARS, lambda *given: np.round(burnt(*given)[0], 4))
    monthly = stack(bench, "monthly", 768, MONTHS, cycles)
    dates = cleared(np.random.default_rng(1), (1, 1))[0]
    scenes = stack(bench, "scenes", 96, dates, lambda *given: cleared(*given)[1], ROLES)
    for name, method, source, peers, check in [
        ("Mann-Kendall of 35 years", "mann_kendall", yearly, {"cdts": "mann_kendall"}, equal),
        ("A cycle in 72 months", "harmonic", monthly, {"NumPy": "harmonic"}, equal),
        ("Their anomalies", "anomaly", monthly, {"NumPy": "anomaly"}, equal),
        ("Their gaps filled", "gap_fill", monthly, {"NumPy": "gap_fill"}, equal),
        ("LandTrendr of 35 years", "landtrendr", yearly, {"cdts": "landtrendr"}, agreeing(0.8)),
        ("CCDC of 230 scenes", "ccdc", scenes, {"pyxccd": "ccdc", "cdts": "ccdc_of_cdts"}, agreeing(0.8)),
    ]:
        yield from race(bench, name, "raster_series", source, {"method": method}, peers, check)


def classes_of(hills):
    return (hills // 60 % 5).astype("uint8")


def learning(bench):
    def written(name, side, bands_of, **layout):
        return bench.input(f"{name}{side}.tif", lambda path: write_hills(path, side, bands_of, **layout))

    def cover(side, later=0):
        return written(f"cover{later}_", side, lambda hills, _: [classes_of(hills + later) + 1], dtype="uint8", count=1)

    def image(scale):
        def bands(hills, noise):
            return [(means[classes_of(hills)] + 170 * noise()).clip(1) for means in MEANS.T]

        return written("image", bench.side(IMAGE_SIDE, scale), bands, dtype="uint16", count=6, nodata=0)

    def write_training(path):
        with rasterio.open(cover(side := bench.side(IMAGE_SIDE))) as file:
            cells, place = file.read(1), file.transform
        corners = np.random.default_rng(1).permutation(np.argwhere(np.ones((side // 8, side // 8))))[:700] * 8
        rows, columns = np.transpose([at for at in corners if np.ptp(cells[at[0] :, at[1] :][:5, :5]) == 0])
        boxes = shapely.box(*place * (columns, rows + 5), *place * (columns + 5, rows))
        geopandas.GeoDataFrame({"cover": cells[rows, columns]}, geometry=boxes, crs=32633).to_file(path)

    training = bench.input("training.gpkg", write_training)
    labels = {"training": training, "field": "cover"}
    for name, method, arguments in [
        ("A forest of 100 trees", "random_forest", labels),
        ("Maximum likelihood", "maximum_likelihood", labels),
        ("Five clusters", "kmeans", {"classes": 5}),
    ]:
        given, peers = arguments | {"method": method}, {"scikit-learn": method}
        yield from race(bench, name, "raster_learn", image, given, peers, agreeing(0.97), training)

    def maps(scale):
        return [cover(bench.side(MAP_SIDE, scale), later) for later in (0, 9)]

    def ours(scale=1):
        return served(bench.geowarrant, "raster_accuracy", **dict(zip(["uri", "after"], maps(scale), strict=True)))

    def check(ours, theirs):
        assert sorted(row["count"] for row in ours["transitions"]) == sorted(filter(None, theirs["found"]))

    peer = Peer("NumPy", lambda: script(PEER, "transitions", *maps(1)))
    yield from bench.race(Job("Transitions between two maps", ours, peer, check, TARGET, growth=TENFOLD))
