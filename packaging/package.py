"""Packs a built program into target/package. `./x package` runs it."""

import argparse
import asyncio
import hashlib
import json
import os
import platform
import shutil
import tarfile
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import conda
import layout
import libraries
import rattler
from conda_package_streaming.create import conda_builder
from libraries import IS_MACOS, run
from wheel.wheelfile import WheelFile

OUT = layout.ROOT / "target/package"
SERVER = json.loads((layout.ROOT / "server.json").read_text())


@dataclass
class Build:
    program: Path
    version: str
    scratch: Path

    def standing_alone(self) -> Path:
        prefix = self.scratch / "alone"
        if not prefix.exists():
            layout.with_gdal(self.program, prefix, self.scratch)
        return prefix


def files_under(folder: Path) -> list[tuple[str, Path]]:
    return [(str(file.relative_to(folder)), file) for file in sorted(folder.rglob("*")) if file.is_file()]


def fields(values: Mapping[str, object]) -> str:
    return "".join(f"{name}: {value}\n" for name, value in values.items())


def oldest_system(prefix: Path) -> str:
    """Of glibc or of macOS. A build there is known to suit only the release that it was made on, and later ones."""
    return f"{platform.mac_ver()[0].split('.')[0]}.0" if IS_MACOS else libraries.oldest_glibc(prefix)


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "root", "root"
    return entry


def wheel(build: Build) -> None:
    """The installer puts the scripts into the environment's bin, and the data beside it."""
    prefix, name = build.standing_alone(), f"geowarrant-{build.version}"
    system = f"{'macosx' if IS_MACOS else 'manylinux'}_{oldest_system(prefix).replace('.', '_')}"
    tag, info = f"py3-none-{system}_{platform.machine()}", f"{name}.dist-info"
    about = {"Metadata-Version": "2.4", "Name": "geowarrant", "Version": build.version}
    about |= {"Summary": SERVER["description"], "Description-Content-Type": "text/markdown"}
    licences = ["LICENSE", layout.LICENCES]
    # The MCP registry looks for this line, to know that a server and a package have one owner.
    readme = f"{(layout.ROOT / 'README.md').read_text()}\n<!-- mcp-name: {SERVER['name']} -->\n"
    with WheelFile(OUT / f"{name}-{tag}.whl", "w") as archive:
        for path, file in files_under(prefix):
            place = f"scripts/{file.name}" if path.startswith("bin/") else f"data/{path}"
            archive.write(str(file), f"{name}.data/{place}")
        for licence in licences:
            archive.write(str(prefix / layout.DOCUMENTS / licence), f"{info}/licenses/{licence}")
        named = "".join(fields({"License-File": licence}) for licence in licences)
        archive.writestr(f"{info}/METADATA", f"{fields(about)}{named}\n{readme}")
        form = {"Wheel-Version": "1.0", "Generator": "geowarrant", "Root-Is-Purelib": "false", "Tag": tag}
        archive.writestr(f"{info}/WHEEL", fields(form))


def tarball(build: Build) -> None:
    name = f"geowarrant-{build.version}-{platform.machine()}-{platform.system().lower()}"
    with tarfile.open(OUT / f"{name}.tar.gz", "w:gz", compresslevel=6) as archive:
        archive.add(build.standing_alone(), name, filter=anonymous)


def deb(build: Build) -> None:
    if not shutil.which("dpkg-deb"):
        print("There is no dpkg-deb here, so no .deb is made.")
        return
    root, architecture = build.scratch / "deb", run("dpkg", "--print-architecture").strip()
    prefix = Path(shutil.copytree(build.standing_alone(), root / "usr", copy_function=os.link))
    (prefix / "share/zsh/site-functions").rename(prefix / "share/zsh/vendor-completions")
    (prefix / layout.DOCUMENTS / "LICENSE").rename(prefix / layout.DOCUMENTS / "copyright")
    maintainer = os.environ.get("DEBFULLNAME", "geowarrant"), os.environ.get("DEBEMAIL", "root@localhost")
    control = {
        "Package": "geowarrant",
        "Version": build.version,
        "Architecture": architecture,
        "Maintainer": "{} <{}>".format(*maintainer),
        "Installed-Size": sum(file.stat().st_size for _, file in files_under(prefix)) >> 10,
        "Depends": f"libc6 (>= {oldest_system(prefix)})",
        "Recommends": "ca-certificates",
        "Section": "science",
        "Priority": "optional",
        "Description": f"{SERVER['description']}\n It checks each reason against the data, and attaches it to the output.",
    }
    (root / "DEBIAN").mkdir()
    (root / "DEBIAN/control").write_text(fields(control))
    run("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, OUT)


def conda_package(build: Build) -> None:
    """It depends on the libraries, and lies in a channel of its own, since only from one does a client fetch those."""
    prefix, subdir = build.scratch / "conda", str(rattler.Subdir.current())
    layout.without_gdal(build.program, prefix)
    depends = [spec for spec in conda.read_specs(conda.WANTED) if spec.startswith(("isa-l", "libgdal", "sqlite"))]
    depends.remove("libgdal-arrow-parquet")
    depends += ["geos >=3.14", "proj >=9.7,<10", f"{'__osx' if IS_MACOS else '__glibc'} >={oldest_system(prefix)}"]
    index = {"name": "geowarrant", "version": build.version, "build": "0", "build_number": 0, "subdir": subdir}
    index |= {"depends": depends, "license": "MIT", "timestamp": int(time.time() * 1000)}
    paths = [
        {
            "_path": path,
            "path_type": "hardlink",
            "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
            "size_in_bytes": file.stat().st_size,
        }
        for path, file in files_under(prefix)
    ]
    (prefix / "info").mkdir()
    (prefix / "info/index.json").write_text(json.dumps(index))
    (prefix / "info/paths.json").write_text(json.dumps({"paths": paths, "paths_version": 1}))
    (prefix / "info/about.json").write_text(json.dumps({"summary": SERVER["description"], "license": "MIT"}))
    with conda_builder(f"geowarrant-{build.version}-0", OUT, compression_level=10) as archive:
        for path, file in files_under(prefix):
            archive.add(file, path, filter=anonymous)
    (package,) = OUT.glob("*.conda")
    (OUT / "channel" / subdir).mkdir(parents=True)
    os.link(package, OUT / "channel" / subdir / package.name)
    asyncio.run(rattler.index.index_fs(OUT / "channel"))


KINDS = {"wheel": wheel, "tarball": tarball, "deb": deb, "conda": conda_package}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("kind", nargs="?", choices=KINDS, help="default: all")
    given = parser.parse_args()
    os.umask(0o022)
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=OUT.parent) as scratch:
        build = Build(given.program, run(given.program, "--version").split()[1], Path(scratch))
        for kind in [given.kind] if given.kind else KINDS:
            KINDS[kind](build)
    for file in sorted(OUT.glob("*.*")):
        print(f"{file.stat().st_size / 1e6:6.1f} MB  {file}")


if __name__ == "__main__":
    main()
    conda.leave()
