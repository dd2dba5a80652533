"""The licences of all that a package holds: a table, then each text once."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from libraries import run

NOTICE_NAMES = ("license", "licence", "copying", "notice", "unlicense")
INTRODUCTION = """\
geowarrant is under the MIT licence. This package also holds the works below, each under its own.

The shared libraries are conda-forge's builds, less their symbol tables and ICU's locale data. The recipe
of each, which names its source, is in the conda package of that name and version.

Those under the LGPL are separate files in lib/geowarrant/lib, which you may replace. GCC's runtime libraries are under
the GPL, with an exception that leaves the programs which use them free of it.
"""


@dataclass
class Work:
    name: str
    version: str
    licence: str
    files: list[Path]


def notices_in(folder: Path) -> list[Path]:
    """Fonts and C libraries within a crate have their own, further down."""
    named = (file for file in sorted(folder.rglob("*")) if file.name.lower().startswith(NOTICE_NAMES))
    return [file for file in named if file.is_file() and file.suffix != ".rs"]


def crates(with_cluster: bool) -> Iterator[Work]:
    """Those in the binary and its plugins. Macros and build scripts leave nothing there."""
    chosen = ["--features", "geowarrant/temporal"] if with_cluster else ["--exclude", "geowarrant-cluster"]
    linked = set()
    for target, packages in [("host-tuple", ["--workspace", *chosen]), ("wasm32-wasip2", ["--package", "tool-*"])]:
        shape = ["--edges", "normal,no-proc-macro", "--prefix", "none", "--target", target]
        linked |= {tuple(line.split()[:2]) for line in run("cargo", "tree", "--locked", *shape, *packages).splitlines()}
    for crate in json.loads(run("cargo", "metadata", "--locked", "--format-version", "1"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            files = notices_in(Path(crate["manifest_path"]).parent)
            yield Work(crate["name"], crate["version"], crate["license"] or "see its text", files)


def in_program(tools: Path, with_cluster: bool) -> list[Work]:
    leaflet = tools / "leaflet/node_modules/leaflet"
    about = json.loads((leaflet / "package.json").read_text())
    documents = Path(run("rustc", "--print", "sysroot").strip(), "share/doc/rust")
    texts = [file for file in documents.glob("licenses/*") if file.stem in ("MIT", "Apache-2.0")]
    return [
        Work("Leaflet", about["version"], about["license"], [leaflet / "LICENSE"]),
        Work("Rust's standard library", run("rustc", "--version").split()[1], "MIT OR Apache-2.0", texts),
        *crates(with_cluster),
    ]


def is_only_gpl(licence: str) -> bool:
    return all(re.search(r"\bA?GPL", choice) and " WITH " not in choice for choice in licence.split(" OR "))


def of_libraries(environment: Path, bundled: Iterable[Path]) -> Iterator[Work]:
    """The conda packages that these files came from."""
    names = {str(file.resolve().relative_to(environment.resolve())) for file in bundled}
    for file in sorted(environment.glob("conda-meta/*.json")):
        record = json.loads(file.read_text())
        if names.isdisjoint(record["files"]):
            continue
        if is_only_gpl(record["license"]):
            raise SystemExit(f"{record['name']} is under the GPL. Choose builds without it in gdal/wanted.txt.")
        texts = sorted(Path(record["extracted_package_dir"]).glob("info/licenses/**/*"))
        texts += [environment / name for name in record["files"] if name.startswith("share/licenses/")]
        yield Work(record["name"], record["version"], record["license"], [text for text in texts if text.is_file()])


def write(file: Path, works: list[Work]) -> None:
    users: dict[str, list[str]] = defaultdict(list)
    for work in works:
        for text in work.files:
            users[text.read_text(errors="replace").strip()].append(f"{work.name} {work.version}")
    table = "".join(f"{work.name:<36}{work.version:<16}{work.licence}\n" for work in works)
    texts = "".join(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}\n" for text, names in users.items())
    file.write_text(f"{INTRODUCTION}\n{table}{texts}")
