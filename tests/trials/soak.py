"""10,000 mixed calls to one server. Its memory, file handles and threads must level off, and leave no file behind."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from watched import ROOT, Watched

# isort: split
from earth_engine import mock

CALLS = int(sys.argv[1]) if sys.argv[1:] else 10_000
READINGS = 10
# Between the third reading, when the caches have filled, and the highest after it.
GROWTH = {"MiB": 1.1, "handles": 1.1, "threads": 1.25}


def round_of_calls(n):
    """Each with the error code that it should end in. They differ from round to round, so that none is remembered."""
    dem, made = {"uri": "dem.tif"}, {"overwrite": True}
    warp = {"dst_crs": "EPSG:32632", "resampling": "bilinear"}
    return [
        ("raster_reproject", {**dem, "output": "utm.tif", **warp, "width": 60 + n % 97, **made}, None),
        ("raster_info", {"uri": "utm.tif"}, None),
        ("raster_stats", {"uri": "utm.tif", "percentiles": [n % 100]}, None),
        ("raster_terrain", {"uri": "utm.tif", "output": "slope.tif", "product": "slope", **made}, None),
        (
            "vector_buffer",
            {"uri": "sites.geojson", "output": "near.gpkg", "distance": 200 + n, "unit": "m", **made},
            None,
        ),
        ("zonal_stats", {**dem, "zones": "near.gpkg", "stats": ["mean"]}, None),
        ("vector_sql", {"inputs": {"near": {"uri": "near.gpkg"}}, "sql": f"select count(*) + {n} from near"}, None),
        ("vector_query", {"uri": "sites.geojson", "geometry": [-180, -90, 180, 89 - n / 1e4]}, None),
        ("render", {"uri": "slope.tif", "title": f"Round {n}"}, None),
        ("run_code", {"code": f"raster_info(uri='utm.tif')['width'] + {n}", "session": "soak"}, None),
        *later_tools(n, made),
        ("raster_info", {"uri": f"missing{n}.tif"}, "not_found"),
        ("raster_stats", {"uri": "cut.tif", "percentiles": [n % 100]}, "unreadable_dataset"),
    ]


def later_tools(n, made):
    """Handles, cubes, Parquet, workbooks, the tools with several passes, reports and Earth Engine."""
    dem, tif, near = {"uri": "utm.tif"}, {"output": "out.tif", **made}, {"uri": "near.gpkg"}
    sections = [
        {"map": {"uri": "slope.tif"}, "caption": f"Round {n}"},
        {"table": {"uri": "near.xlsx", "fields": ["name"]}},
    ]
    years = {"uris": ["slope.tif"] * 6, "dates": [f"{2000 + n % 9 + 2 * step}-07-01" for step in range(6)]}
    return [
        ("raster_focal", {**dem, "statistic": "mean", "radius": 300 + n % 500, "unit": "m"}, None),
        ("raster_distance", {**tif, "sources": "near.gpkg", "like": "utm.tif"}, None),
        ("raster_series", {**years, **tif, "method": "mann_kendall"}, None),
        ("raster_learn", {**dem, **tif, "classes": 3, "seed": n}, None),
        ("raster_stats", {"uri": "heights.nc", "percentiles": [n % 100]}, None),
        ("vector_convert", {**near, "output": "near.parquet", **made}, None),
        ("vector_edit", {"uri": "near.parquet", "output": "near.xlsx", "add_fields": {"round": n}, **made}, None),
        ("report", {"title": "Soak", "sections": sections, "output": "soak.pdf", **made}, None),
        ("ee_sample", {"expression": "USGS/SRTMGL1_003", "points": [[11 + n / 1e5, 46]]}, None),
    ]


def reading(server):
    def count(folder):
        return sum(len(list(Path(f"/proc/{pid}/{folder}").iterdir())) for pid in server.family())

    # Pages of files are left out: the kernel drops those as it likes, which could hide a leak.
    status = "".join(Path(f"/proc/{pid}/status").read_text() for pid in server.family())
    kib = sum(map(int, re.findall(r"RssAnon:\s*(\d+)", status)))
    return {"MiB": round(kib / 1024), "handles": count("fd"), "threads": count("task")}


def soak(workspace, scratch, config):
    for name in ["dem.tif", "sites.geojson"]:
        shutil.copy(ROOT / "fixtures" / name, workspace)
    (workspace / "cut.tif").write_bytes((workspace / "dem.tif").read_bytes()[:20_000])
    subprocess.run(["gdal_translate", "-q", workspace / "dem.tif", workspace / "heights.nc"], check=True)
    rounds, readings, hosts = -(-CALLS // READINGS // len(round_of_calls(0))), [], set()
    with Watched([workspace], "--config", config, most_mib=1536, patience=120, TMPDIR=str(scratch)) as server:
        for part in range(READINGS):
            for n in range(part * rounds, (part + 1) * rounds):
                for tool, arguments, code in round_of_calls(n):
                    reply = server.justified(tool, arguments)
                    assert reply.code == code, (tool, reply)
            readings.append(reading(server))
            hosts.update(server.family()[1:])
            print(f"{(n + 1) * len(round_of_calls(0))} calls: {readings[-1]}", flush=True)
        left = [
            path
            for folder in (scratch, workspace / ".preflight/staging")
            for path in folder.rglob("*")
            if path.is_file()
        ]
    assert len(hosts) == 1, "the host was replaced, which would hide a leak"
    assert not left, left
    for name, growth in GROWTH.items():
        assert max(later[name] for later in readings[3:]) <= growth * readings[2][name], f"{name} still grew"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for part in ("workspace", "scratch"):
            (folder / part).mkdir()
        with mock(folder):
            soak(folder / "workspace", folder / "scratch", folder / "geowarrant.toml")
