"""Everyday vector jobs beside SedonaDB, GeoPandas with Arrow, pandas and ogr2ogr. Each target holds beside every peer."""

from functools import partial

import geopandas
import numpy as np
import pandas as pd
from harness import served
from layers import as_parquet, parcels, points, readings, sites, zones
from programs import fresh, program, script
from records import TENFOLD, TENTH, Job, Peer, Target

TIMED = """
import json, sys, time, {modules}
*inputs, output = sys.argv[1:]
started = time.perf_counter()
{work}
print(json.dumps(dict(seconds=time.perf_counter() - started, answer=globals().get("answer"))))
"""
SEDONA = """
db = sedonadb.connect()
for name, path in zip("ab", inputs):
    # Without a count of the rows, which only a table in memory has, its planner joins the slow way round.
    (db.read_parquet(path) if path.endswith("parquet") else db.read_pyogrio(path).to_memtable()).to_view(name)
rows = db.sql({!r})
(rows.to_parquet if output.endswith("parquet") else rows.to_pyogrio)(output)
"""
GEOPANDAS = """
read = lambda path: geopandas.read_parquet(path) if path.endswith("parquet") else geopandas.read_file(path, use_arrow=True)
a, b = map(read, (inputs * 2)[:2]) if inputs[1:] else (read(inputs[0]), None)
rows = {}
rows.to_parquet(output) if output.endswith("parquet") else rows.to_file(output, use_arrow=True)
"""
SUMS = "SELECT z.*, sum(people) AS people_sum FROM z JOIN p ON ST_Contains(z.geometry, p.geometry) GROUP BY z.fid"
CRS = "EPSG:3035"


def in_python(modules, work):
    return lambda inputs, output: script(TIMED.format(modules=modules, work=work), *inputs, output)


def sedona(sql):
    return "SedonaDB", in_python("sedonadb, pyarrow, pyogrio, geoarrow.pyarrow", SEDONA.format(sql))


def with_arrow(expression):
    return "GeoPandas", in_python("geopandas, pyarrow.parquet, pyogrio", GEOPANDAS.format(expression))


def ogr2ogr(*flags):
    return "ogr2ogr", lambda inputs, output: program("ogr2ogr", *flags, output, *inputs)


def tool(name, **arguments):
    return lambda first, second=None: (name, {"uri": first, **({"other": second} if second else {}), **arguments})


def read(path):
    return geopandas.read_parquet(path) if path.suffix == ".parquet" else geopandas.read_file(path, use_arrow=True)


def justify(server):
    server.justify("crs_datum", "justify_crs_selection", dst_crs=CRS)


def compare(bench, layers, calls, peers, summary, *, extension="gpkg", streams=False, tolerance=1e-9):
    """`calls` gives a target ratio and our call for each job's name. `summary` gives numbers that all outputs must share."""
    inputs = [layer(bench) for layer in layers]

    def ours(call, output, scale=1):
        name, arguments = call(*(layer(bench, scale) for layer in layers))
        return served(bench.geowarrant, name, justify, output=fresh(output), **arguments)

    def check(outputs, *_):
        assert np.allclose(*(summary(read(path)) for path in outputs), rtol=tolerance)

    def peer(name, run):
        output = bench.workspace / f"{name}.{extension}"
        return Peer(name, lambda: run(inputs, fresh(output)), runs=1 if name == "GeoPandas" else None), output

    jobs, others = [], [peer(*one) for one in peers]
    for number, (name, (ratio, call)) in enumerate(calls.items()):
        output = bench.workspace / f"ours{number}.{extension}"
        run = partial(ours, call, output)
        for other, theirs in others:
            memory = 1 if other.name == "SedonaDB" else None
            target = Target(ratio, share_of_peer_memory=memory, memory_growth=2 if streams else None)
            growth = TENFOLD if streams else TENTH
            jobs.append(Job(name, run, other, partial(check, [output, theirs]), target, growth=growth))
    return bench.race(*jobs)


def sums(bench):
    def in_sql(first, second):
        return "vector_sql", {"inputs": {"z": {"uri": str(first)}, "p": {"uri": str(second)}}, "sql": SUMS}

    by_zone = "SELECT zone, sum(people) AS people_sum FROM a JOIN b ON ST_Contains(a.geom, b.geom) GROUP BY zone"
    yield from compare(
        bench,
        [zones, points],
        {
            "A million points summed by 10,000 polygons": (
                2,
                tool("vector_join", predicate="contains", aggregates={"people": ["sum"]}),
            ),
            "The same in SQL": (1, in_sql),
        },
        [
            sedona(f"SELECT a.*, people_sum FROM a JOIN ({by_zone}) s ON a.zone = s.zone"),
            with_arrow("a.assign(people_sum=b.sjoin(a, predicate='within').groupby('index_right').people.sum())"),
        ],
        lambda frame: frame[frame.people_sum > 0].sort_values("zone").people_sum,
        streams=True,
    )


def joins(bench):
    yield from compare(
        bench,
        [partial(as_parquet, points), partial(as_parquet, zones)],
        {"The points joined to the polygons, in Parquet": (1.5, tool("vector_join", predicate="within"))},
        [
            sedona("SELECT a.*, zone, label FROM a LEFT JOIN b ON ST_Within(a.geometry, b.geometry)"),
            with_arrow("a.sjoin(b, how='left', predicate='within')"),
        ],
        lambda frame: frame.sort_values("number").zone.to_numpy(float),
        extension="parquet",
        streams=True,
    )
    yield from compare(
        bench,
        [parcels, sites],
        {"200,000 parcels joined to the nearest of 10,000 points": (1, tool("vector_join", predicate="nearest"))},
        [
            sedona(
                "SELECT a.*, site, ST_Distance(a.geom, b.geom) AS distance_m"
                " FROM a JOIN b ON ST_KNN(a.geom, b.geom, 1, false)"
            ),
            with_arrow("a.sjoin_nearest(b, distance_col='distance_m')"),
        ],
        # Ours are on the ground, and theirs on the map.
        lambda frame: frame.groupby("number").distance_m.min().mean(),
        streams=True,
        tolerance=1e-3,
    )


def overlays(bench):
    cut = "SELECT number, name, area, zone, label, ST_Intersection(a.geom, b.geom) AS geom"
    yield from compare(
        bench,
        [parcels, zones],
        {"200,000 parcels intersected with 10,000 zones": (1, tool("vector_overlay", operation="intersection"))},
        [sedona(f"{cut} FROM a JOIN b ON ST_Intersects(a.geom, b.geom)"), with_arrow("a.overlay(b)")],
        lambda frame: frame.area.groupby(frame.zone).sum(),
        streams=True,
    )
    yield from compare(
        bench,
        [parcels],
        {"The parcels buffered": (1, tool("vector_buffer", distance=10))},
        [
            sedona("SELECT number, name, area, ST_Buffer(geom, 10, 'quad_segs=16') AS geom FROM a"),
            with_arrow("a.set_geometry(a.buffer(10))"),
        ],
        # Versions of GEOS round a concave corner a little differently.
        lambda frame: frame.area.groupby(frame.number).sum(),
        streams=True,
        tolerance=1e-3,
    )
    yield from compare(
        bench,
        [partial(parcels, with_district=True)],
        {
            "The parcels dissolved into 100 districts": (
                1,
                tool("vector_overlay", operation="dissolve", by=["district"]),
            )
        },
        # SedonaDB's ST_Union_Agg does not finish this in a minute.
        [with_arrow("a[['district', 'geometry']].dissolve('district').reset_index()")],
        lambda frame: frame.area.groupby(frame.district).sum(),
    )


def translations(bench):
    yield from compare(
        bench,
        [parcels],
        {"200,000 parcels reprojected": (1.3, tool("vector_reproject", dst_crs=CRS))},
        [
            ogr2ogr("-t_srs", CRS),
            sedona(f"SELECT number, name, area, ST_Transform(geom, '{CRS}') AS geom FROM a"),
            with_arrow(f"a.to_crs('{CRS}')"),
        ],
        lambda frame: frame.sort_values("number").bounds,
        streams=True,
    )
    yield from compare(
        bench,
        [points],
        {"A million points from one GeoPackage to another": (1.3, tool("vector_convert"))},
        [ogr2ogr(), sedona("SELECT * FROM a")],
        lambda frame: frame.sort_values("number").bounds.assign(people=frame.people),
        streams=True,
    )


def queries(bench):
    def in_sql(scale=1):
        sql = "SELECT station, avg(level) AS mean FROM t WHERE flow > 50 GROUP BY station ORDER BY station"
        return served(bench.geowarrant, "vector_sql", inputs={"t": str(readings(bench, scale))}, sql=sql)

    def same_means(ours, theirs):
        assert np.allclose(pd.DataFrame(ours["rows"])["mean"], theirs["answer"], rtol=1e-9)

    work = """
frame = pandas.read_csv(inputs[0], usecols=["station", "level", "flow"])
answer = frame[frame.flow > 50].groupby("station")["level"].mean().tolist()
"""
    peer = Peer("pandas", lambda: in_python("pandas", work)([readings(bench)], ""))
    target = Target(1, memory_growth=2)
    yield from bench.race(Job("A query on a CSV of 5 million rows", in_sql, peer, same_means, target, growth=TENFOLD))

    def first_rows():
        return served(bench.geowarrant, "vector_query", uri=points(bench), limit=5)

    def same_rows(ours, theirs):
        assert [[row["people"] for row in ours["rows"]], ours["summary"][1]["sum"]] == theirs["answer"]

    work = """
people = geopandas.read_file(inputs[0], use_arrow=True).people
answer = [people[:5].tolist(), int(people.sum())]
"""
    peer = Peer("GeoPandas reading all", lambda: in_python("geopandas, pyarrow, pyogrio", work)([points(bench)], ""))
    yield from bench.race(Job("The first 5 of a million points", first_rows, peer, same_rows, Target(5)))
