"""Installs conda-forge's packages into a folder, on a machine that has no conda client."""

import argparse
import asyncio
import os
import sys
from pathlib import Path

import rattler

CHANNEL = "conda-forge"
GDAL = Path(__file__).parent / "gdal"
WANTED = GDAL / "wanted.txt"
# Names, versions and builds, and so no URL of any one mirror.
PINNED = GDAL / f"{rattler.Subdir.current()}.txt"


def read_specs(file: Path) -> list[str]:
    return [line for line in file.read_text().splitlines() if line and not line.startswith("#")]


def gdal_specs() -> list[str]:
    """A platform for which nobody has run `./x pin` gets the pinned GDAL with the newest libraries that suit it."""
    return read_specs(PINNED if PINNED.exists() else WANTED)


def solve(specs: list[str]) -> list[rattler.RepoDataRecord]:
    return asyncio.run(rattler.solve([CHANNEL], specs, virtual_packages=rattler.VirtualPackage.detect()))


def install(specs: list[str], folder: Path, as_if_in: str | None = None) -> None:
    """Packages have their own folder written into them, unless `as_if_in` names another."""
    installing = rattler.install(solve(specs), folder, show_progress=False, alternative_target_prefix=as_if_in)
    asyncio.run(installing)


def pin() -> None:
    lines = sorted(f"{one.name.normalized} =={one.version} {one.build}\n" for one in solve(read_specs(WANTED)))
    PINNED.write_text(f"# Written by `./x pin`, from {WANTED.name}.\n{''.join(lines)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    installing = commands.add_parser("install")
    installing.add_argument("folder", type=Path)
    installing.add_argument("specs", nargs="*", help="without any, the pinned GDAL")
    commands.add_parser("pin")
    given = parser.parse_args()
    if given.command == "pin":
        pin()
    else:
        install(given.specs or gdal_specs(), given.folder.absolute())


def leave() -> None:
    """Python's own exit can crash, by freeing what rattler's threads still use."""
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
    leave()
