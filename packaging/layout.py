"""What every package holds, laid out as under /usr."""

import os
import shutil
from pathlib import Path

import conda
import icu
import libraries
import notices

ROOT = Path(__file__).parents[1]
TOOLS = ROOT / "target/tools"
DOCUMENTS = "share/doc/geowarrant"
LICENCES = "THIRD-PARTY-LICENSES"
# GDAL's own prefix, out of the way of the machine's libraries.
PRIVATE = "lib/geowarrant"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/geowarrant",
    "zsh": "share/zsh/site-functions/_geowarrant",
    "fish": "share/fish/vendor_completions.d/geowarrant.fish",
}


def lay_out_program(program: Path, prefix: Path, library_folder: str) -> list[notices.Work]:
    """With its manual and completions. Gives the works that are compiled into it."""
    libraries.copy_program(program, prefix / "bin/geowarrant", f"../{library_folder}")
    shutil.copytree(ROOT / "docs", prefix / DOCUMENTS / "docs")
    for name in ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "packaging/geowarrant.service"]:
        libraries.copy(ROOT / name, prefix / DOCUMENTS / name)
    for shell, name in COMPLETIONS.items():
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).write_text(libraries.run(program, "completions", shell))
    return notices.in_program(TOOLS, with_cluster=bool(os.environ.get("GEOWARRANT_CLUSTER")))


def without_gdal(program: Path, prefix: Path) -> None:
    notices.write(prefix / DOCUMENTS / LICENCES, lay_out_program(program, prefix, "lib"))


def with_gdal(program: Path, prefix: Path, scratch: Path) -> None:
    works = lay_out_program(program, prefix, f"{PRIVATE}/lib")
    # Not the build's copy, which would fall back on folders of this machine that anyone might create on another.
    environment = scratch / "gdal"
    conda.install(conda.gdal_specs(), environment, as_if_in=f"/usr/{PRIVATE}")
    data = [file for name in ["gdal", "proj"] for file in (environment / "share" / name).rglob("*") if file.is_file()]
    bundled = [*libraries.closure(program, environment / "lib"), *data]
    for file in bundled:
        libraries.copy(file, prefix / PRIVATE / file.relative_to(environment))
    for library in (prefix / PRIVATE).glob("lib/libicudata.so*"):
        icu.blank_unused(library)
    notices.write(prefix / DOCUMENTS / LICENCES, [*notices.of_libraries(environment, bundled), *works])
