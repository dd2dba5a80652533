"""Prints a line for each thing that a program may rely on: commands, flags, tools, resources and prompts.

Usage: python3 tests/releases/surface.py BINARY. A later release must print every line again, except those with
"needs", of which it may print no new one for an old tool.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def command_lines(binary, words=(), inherited=frozenset()):
    text = subprocess.run([binary, *words, "--help"], check=True, stdout=subprocess.PIPE, text=True).stdout
    flags = set(re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE))
    name = " ".join(["geowarrant", *words])
    yield name
    yield from (f"{name} {flag}" for flag in flags - inherited)
    commands = text.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in set(re.findall(r"^  (\S+)", commands, re.MULTILINE)) - {"help"}:
        yield from command_lines(binary, [*words, command], inherited | flags)


def schema_lines(subject, verb, schema, place=""):
    for option in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from schema_lines(subject, verb, option, place)
    if place:
        types = schema.get("type", [])
        kinds = [json.dumps(value) for value in schema.get("enum", [])] or (
            [types] if isinstance(types, str) else types
        )
        yield from (f"{subject} {verb} {place}: {kind}" for kind in kinds or ["a value"])
    for name, member in schema.get("properties", {}).items():
        inner = f"{place}.{name}".lstrip(".")
        yield from schema_lines(subject, verb, member if isinstance(member, dict) else {}, inner)
        if verb == "takes" and name in schema.get("required", []):
            yield f"{subject} needs {inner}"
    if isinstance(schema.get("items"), dict):
        yield from schema_lines(subject, verb, schema["items"], f"{place}[]")


def manifest_lines(manifest):
    for entry in manifest.get("tools", []) + manifest.get("resources", []):
        subject = entry.get("uri_template", entry["name"]).split("{?")[0]
        yield subject
        yield from schema_lines(subject, "takes", entry["input_schema"])
        yield from schema_lines(subject, "gives", entry["output_schema"])
    yield from (f"domain {domain['name']}" for domain in manifest.get("domains", []))
    for entry in manifest.get("domains", []) + manifest.get("workflows", []):
        prompt = entry.get("prompt", entry)
        yield prompt["name"]
        for argument in prompt.get("arguments", []):
            yield f"{prompt['name']} takes {argument['name']}"
            if argument.get("required"):
                yield f"{prompt['name']} needs {argument['name']}"


def surface(binary):
    manifests = [json.loads(file.read_text()) for file in ROOT.glob("plugins/*/*/manifest.json")]
    lines = {*command_lines(binary), *(line for manifest in manifests for line in manifest_lines(manifest))}
    return "".join(f"{line}\n" for line in sorted(lines))


if __name__ == "__main__":
    print(surface(sys.argv[1]), end="")
