"""Measures geowarrant beside its peers, checks that both computed the same thing, and writes docs/performance.md.

Linux only, with 10 GB of temporary space. GEOWARRANT names the binary [default: target/release/geowarrant].
"""

import argparse
import functools
import os
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

import page
from analysis import ndvi, slope, zonal
from batches import batches, cluster
from beside_gdal import chain, warps, zones
from columnar import joins, overlays, queries, sums, translations
from composites import composite
from conversions import cog, reproject
from cubes import cubes
from earth_engine import earth_engine
from harness import Bench
from hosting import hosting
from hydrology import hydrology, hydrology_huge, hydrology_large
from imagery import learning, series
from inspection import info, start, stats
from interpreter import python
from patterns import clusters, grids, hot_spots, routes
from profiles import profile
from programs import program
from remote import scenes, window
from report import COLUMNS, faults, row, table
from servers import BINARY
from surfaces import distance, focal, from_points, siting
from vectors import vector_buffer, vector_clip, vector_reproject
from viewing import viewing

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in [
        *[start, info, stats, reproject, warps, cog, chain, vector_reproject, vector_clip, vector_buffer],
        *[sums, joins, overlays, translations, queries],
        *[distance, focal, siting, from_points, grids, clusters, hot_spots, routes, series, learning],
        *[
            slope,
            zonal,
            zones,
            ndvi,
            composite,
            cubes,
            hydrology,
            hydrology_large,
            hydrology_huge,
            hosting,
            window,
            scenes,
            earth_engine,
            viewing,
            python,
            batches,
            cluster,
        ],
    ]
}


def arguments():
    parser = argparse.ArgumentParser(prog="./x bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of {', '.join(BENCHMARKS)} [default: all]")
    parser.add_argument("--small", action="store_true", help="a smoke run at tiny sizes; writes nothing")
    parser.add_argument("--profile", action="store_true", help="run our side under perf record; writes nothing")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is named {', '.join(unknown)}; there are {', '.join(BENCHMARKS)}")
    if options.profile and not shutil.which("perf"):
        parser.error("--profile needs perf, which is not on the PATH; on Debian, install linux-perf")
    if not BINARY.is_file():
        parser.error(f"there is no {BINARY}; run ./x build, or set GEOWARRANT")
    if not options.names:
        options.names = list(BENCHMARKS)
        if not os.environ.get("GEOWARRANT_CLUSTER"):
            options.names.remove("cluster")
            print("Leaving out cluster, which needs a build with Temporal: set GEOWARRANT_CLUSTER=1 to have it.")
    return options


def show(name, records):
    for kind in COLUMNS:
        if rows := [row(name, record) for record in records if isinstance(record, kind)]:
            print("", *table(kind, rows), sep="\n")


def run(bench, names):
    """The names that failed. One failure does not cost the others their run."""
    failed, faulty, machine = [], [], page.this_machine()
    for name in names:
        started = time.perf_counter()
        try:
            records = list(BENCHMARKS[name](bench))
        except Exception:  # noqa: BLE001
            traceback.print_exc()
            failed.append(name)
        else:
            show(name, records)
            if not (bench.is_small or bench.profiler):
                page.write(page.PAGE, name, records, machine, list(BENCHMARKS))
                faulty += [name] if any(map(faults, records)) else []
        bench.free_disk()
        print(f"\n{name} {'FAILED after' if name in failed else 'took'} {time.perf_counter() - started:.0f} s")
    if faulty:
        print(f"\nTo profile what missed, or is far from its floor: ./x bench --profile {' '.join(faulty)}")
    return failed


def main():
    sys.stdout.reconfigure(line_buffering=True)
    options = arguments()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        cache = Path(os.environ.get("GEOWARRANT_CACHE_DIR") or scratch / "cache").resolve()
        profiler = functools.partial(profile, scratch / "perf.data") if options.profile else None
        bench = Bench(scratch / "workspace", scratch, cache, options.small, profiler)
        # This compiles the plugins, so that no job waits for that.
        program(BINARY, "doctor", "--config", "/dev/null", cwd=bench.workspace, env=bench.environment)
        if failed := run(bench, options.names):
            sys.exit(f"FAILED, with their rows left as they were: {', '.join(failed)}")


if __name__ == "__main__":
    main()
