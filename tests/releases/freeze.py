"""Keeps what a release offers and what it stores, for every later one to be tested against.

Usage: python3 tests/releases/freeze.py BINARY, after `./x generate`. It fills tests/releases/MAJOR.MINOR.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from surface import ROOT, surface

BINARY = Path(sys.argv[1]).resolve()


def reason(domain, method, **more):
    choice = {"method": method, "rationale": "The survey was made that way", "tradeoffs": "Some detail is lost"}
    return {"domain": domain, "intent": "Compare with a survey", "choice": choice, "confidence": "high", **more}


def run(*words, fails=False):
    done = subprocess.run([BINARY, *words], check=False, stdout=subprocess.PIPE, text=True)
    assert bool(done.returncode) == fails, (words, done.stdout)
    return done.stdout


def use(workspace):
    def call(tool, /, fails=False, **arguments):
        flags = ["--config", "/dev/null", "--workspace", workspace, "--json", "--args", json.dumps(arguments)]
        return json.loads(run("call", tool, *flags, fails=fails))

    for name in ["landcover.tif", "landcover.tif.aux.xml", "sites.geojson"]:
        shutil.copy(ROOT / "fixtures" / name, workspace)
    subprocess.run(
        ["gdal_translate", "-q", "-outsize", "32", "24", ROOT / "fixtures/dem.tif", workspace / "dem.tif"], check=True
    )
    warp = {"dst_crs": "EPSG:32632", "resampling": "cubic"}
    reasons = [reason("crs_datum", "EPSG:32632"), reason("resampling", "cubic")]
    call("raster_reproject", uri="dem.tif", output="utm.tif", **warp, justifications=reasons)
    call("raster_terrain", uri="utm.tif", output="slope.tif", product="slope")
    accepted = reason("resampling", "cubic", acknowledged=["interpolates_classes"])
    call("raster_reproject", uri="landcover.tif", output="blurred.tif", **warp, justifications=[accepted])
    call("workspace_manage", action="delete", uri="blurred.tif")
    call("vector_reproject", fails=True, uri="sites.geojson", output="sites.gpkg", dst_crs="EPSG:3035")
    call("vector_query", uri="sites.geojson", geometry=[-180, -90, 180, 90])
    call("raster_info", uri="dem.tif", background=True)
    call("jobs", action="batch", tool="raster_info", inputs=["dem.tif", "utm.tif"])
    call("map", action="add", map="valley", uri="slope.tif", name="Steepness")
    code = "width = raster_info(uri='dem.tif')['width']\ndef doubled():\n    return 2 * width"
    call("run_code", session="notes", code=code)
    call("provenance", action="export", uri="slope.tif", output="workflow.json")
    shutil.copy(ROOT / "fixtures/gauges.geojson", workspace)
    call("vector_info", uri="gauges.geojson", quantities={"rain_mm": {"unit": "mm/yr"}})
    call("raster_learn", uri="dem.tif", classes=3, output="belts.tif", model_output="belts.json")
    call("workspace_list")


version = run("--version").split()[1].rsplit(".", 1)[0]
release = ROOT / "tests/releases" / version
release.mkdir()
shutil.copytree(ROOT / "wit", release / "wit")
(release / "surface.txt").write_text(surface(BINARY))
with tempfile.TemporaryDirectory() as name:
    folder = Path(name).resolve()
    run("tenant", "add", "surveys", "--config", folder / "geowarrant.toml", "--workspace", folder / "workspace")
    use(folder / "workspace")
    # Results hold absolute paths, and workspaces move.
    for file in [folder / "geowarrant.toml", *folder.rglob("*.json*")]:
        file.write_text(file.read_text().replace(f"{folder}/", "" if file.suffix == ".toml" else "/srv/"))
    shutil.copytree(folder, release, dirs_exist_ok=True)
