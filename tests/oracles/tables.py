"""Parquet as pyarrow, GeoPandas and DuckDB write and read it."""

import datetime as dt
import decimal
import json
import sys
import uuid
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely


def exotic(path):
    """Every type that a tool must pass on untouched."""
    moment = dt.datetime(2024, 2, 29, 23, 30, 1, 123456, tzinfo=dt.UTC)
    columns = {
        "tiny": pa.array([-1, None], pa.int8()),
        "h3": pa.array([2**63 + 5, 7], pa.uint64()),
        "price": pa.array([decimal.Decimal("1.10"), None], pa.decimal128(9, 2)),
        "nanos": pa.array([1_700_000_000_123_456_789, None], pa.timestamp("ns")),
        "oslo": pa.array([moment, None], pa.timestamp("us", "Europe/Oslo")),
        "day": pa.array([dt.date(1899, 12, 31), None]),
        "wait": pa.array([90_500, None], pa.duration("ms")),
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "key": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
        "names": pa.array([{"primary": "Oslo", "rules": [{"lang": "nb"}]}, None]),
        "tags": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int32())),
        "geometry": shapely.to_wkb(shapely.points([[10.7, 59.9], [5.3, 60.4]])),
    }
    geo = {"version": "1.0.0", "primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    geo["columns"]["geometry"]["geometry_types"] = ["Point"]
    pq.write_table(pa.table(columns).replace_schema_metadata({"geo": json.dumps(geo)}), path)


def long_numbers(path):
    """Numbers that 64 bits cannot hold, and beside them a file with two geometry columns."""
    cents = pa.array([decimal.Decimal(f"12345678901234567.8{last}") for last in (8, 9)], pa.decimal128(20, 2))
    wide = pa.array([decimal.Decimal(-(10**20) - 1), decimal.Decimal(9)], pa.decimal128(38, 0))
    pq.write_table(pa.table({"cents": cents, "wide": wide, "cell": pa.array([2**64 - 1, 7], pa.uint64())}), path)
    points = geopandas.GeoSeries(shapely.points([[1, 2]]), crs=4326)
    geopandas.GeoDataFrame({"other": points, "geometry": points}).to_parquet("two.parquet")


def differing(one, other):
    """The columns of one that the other lacks, or has with another type or value."""
    one, other = pq.read_table(one), pq.read_table(other)
    return [name for name in one.column_names if name not in other.column_names or not one[name].equals(other[name])]


def theirs():
    """One layer from each writer, in each encoding."""
    shapes = shapely.from_wkt(
        ["MULTIPOLYGON (((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1)),((20 20,21 20,21 21,20 20)))", None]
    )
    frame = geopandas.GeoDataFrame({"n": [1, 2]}, geometry=shapes, crs=32633)
    frame.to_parquet("wkb.geoparquet", write_covering_bbox=True, compression="zstd")
    frame.to_parquet("native.parquet", geometry_encoding="geoarrow", compression="brotli")
    rows = f"SELECT 1 AS n, '{shapes[0].wkt}'::GEOMETRY AS geom UNION ALL SELECT 2, NULL"
    duckdb.sql(f"COPY ({rows}) TO 'duck.parquet'")


def read(path):
    frame = geopandas.read_parquet(path)
    by_duckdb = duckdb.sql(f"SELECT n, ST_AsText(geometry) FROM read_parquet('{path}')").fetchall()
    shapes = [shapely.from_wkt(text) for _, text in by_duckdb]
    assert [n for n, _ in by_duckdb] == list(frame.n) and shapes == list(frame.geometry), by_duckdb
    near = geopandas.read_parquet(path, bbox=(20, 20, 22, 22))
    areas = [shape and shape.area for shape in frame.geometry]
    return {"crs": frame.crs.to_epsg(), "columns": list(frame), "areas": areas, "near": list(map(int, near.n))}


def grid(path):
    """A point at each tenth of a degree, in row groups of neighbouring columns."""
    x, y = (axis.ravel() / 10 for axis in np.mgrid[0:400, 0:100])
    noise = [bytes(row).hex() for row in np.random.default_rng(1).integers(0, 256, (len(x), 32), np.uint8)]
    frame = geopandas.GeoDataFrame({"n": range(len(x)), "noise": noise}, geometry=shapely.points(x, y), crs=4326)
    frame.to_parquet(path, write_covering_bbox=True, row_group_size=1000)


def strips():
    """The grid in four folders, behind more notes than one page of a bucket's listing holds."""
    grid("grid.parquet")
    table, top = pq.read_table("grid.parquet"), Path("up/the places+ü")
    for name in [*(f"_log/{number}.json" for number in range(1001)), "../other/a.tif"]:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text("{}")
    for part in range(4):
        (top / f"strip={part}").mkdir()
        pq.write_table(table.slice(part * 10000, 10000), top / f"strip={part}/part-0.zstd.parquet", row_group_size=1000)


def partitions():
    for year, region, count in [(2023, "a%2Fb", 1), (2024, "007", 2.5)]:
        folder = Path(f"visits/year={year}/region={region}")
        folder.mkdir(parents=True)
        geopandas.GeoDataFrame({"count": [count]}, geometry=[shapely.Point(1, 2)], crs=4326).to_parquet(
            folder / "part.parquet"
        )
    Path("visits/_SUCCESS").touch()
    pq.write_table(pa.table({"lon": [1.5], "lat": [2.5], "n": [1]}), "plain.parquet")


def schema(path):
    return {field.name: str(field.type) for field in pq.read_schema(path)}


print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
