"""Prints the licences of the crates in the binary and its plugins, each text once."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

NOTICE_NAMES = ("license", "licence", "copying", "notice", "unlicense")


def cargo(*arguments: str) -> str:
    return subprocess.run(["cargo", *arguments, "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def linked() -> set[str]:
    """As `name vVersion`. Macros and build scripts leave nothing in the binary."""
    tree = cargo("tree", "--workspace", "--edges", "normal,no-proc-macro", "--prefix", "none", "--format", "{p}")
    return {" ".join(line.split()[:2]) for line in tree.splitlines()}


def is_notice(file: Path) -> bool:
    """Fonts and C libraries within a crate have their own, further down."""
    return file.name.lower().startswith(NOTICE_NAMES) and file.suffix != ".rs"


def main() -> None:
    wanted = linked()
    users: dict[str, list[str]] = defaultdict(list)
    for package in json.loads(cargo("metadata", "--format-version", "1"))["packages"]:
        name = f"{package['name']} v{package['version']}"
        if package["source"] is None or name not in wanted:
            continue
        files = sorted(Path(package["manifest_path"]).parent.rglob("*"))
        notices = [file for file in files if file.is_file() and is_notice(file)]
        texts = [file.read_text(errors="replace").strip() for file in notices]
        for text in texts or [f"Licensed as {package['license']}. The crate carries no text of it."]:
            users[text].append(name)
    for text, names in users.items():
        print("=" * 80, ", ".join(names), "", text, "", sep="\n")


if __name__ == "__main__":
    main()
