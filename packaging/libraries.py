"""The shared libraries that a program needs, and where it looks for them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

IS_MACOS = sys.platform == "darwin"
DRIVERS = "gdalplugins"
# The tests check our own Parquet reader against these. With Arrow's libraries they would add a quarter to a package.
UNUSED_DRIVERS = ("ogr_Parquet", "ogr_Arrow")


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def needed(file: Path) -> list[str]:
    if IS_MACOS:
        return re.findall(r"^\t@rpath/(\S+)", run("otool", "-L", file), re.MULTILINE)
    return run("patchelf", "--print-needed", file).split()


def closure(program: Path, folder: Path) -> set[Path]:
    """GDAL's drivers, and each library in `folder` that they or the program load. The rest are the system's own."""
    found = {driver for driver in (folder / DRIVERS).iterdir() if driver.stem not in UNUSED_DRIVERS}
    waiting = [program, *(driver for driver in found if driver.suffix != ".ini")]
    while waiting:
        more = {folder / name for name in needed(waiting.pop()) if (folder / name).exists()} - found
        found |= more
        waiting += more
    return found


def copy(source: Path, destination: Path) -> None:
    """Links are followed, since a wheel cannot hold one."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, destination)
    # On macOS that would void a library's signature.
    if not IS_MACOS and ".so" in destination.suffixes:
        run("strip", "--strip-unneeded", destination)


def copy_program(source: Path, destination: Path, libraries: str) -> None:
    """The copy looks for its libraries only there, which is relative to its own folder."""
    copy(source, destination)
    destination.chmod(0o755)
    run("strip", destination)
    if not IS_MACOS:
        run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{libraries}", destination)
        return
    for earlier in re.findall(r"cmd LC_RPATH\n.*\n *path (.*) \(offset", run("otool", "-l", destination)):
        run("install_name_tool", "-delete_rpath", earlier, destination)
    run("install_name_tool", "-add_rpath", f"@loader_path/{libraries}", destination)
    run("codesign", "--force", "--sign", "-", destination)


def oldest_glibc(prefix: Path) -> str:
    """The oldest on which everything beneath it loads."""
    binaries = [*prefix.glob("bin/*"), *prefix.rglob("*.so*")]
    minors = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "--version-info", *binaries))
    return f"2.{max(map(int, minors))}"
