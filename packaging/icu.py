"""Trimming ICU's data, a tenth of a package. The XML parsers use its encodings, and nothing uses its locales."""

import struct
from itertools import pairwise
from pathlib import Path

# Locales, collations and time zones; the rules and the dictionaries for breaking text into words.
UNUSED = (b".res", b".brk", b".dict")
# A header has its own size first, and the name of its format this far in.
FORMAT, FORMAT_OFFSET = b"CmnD", 12


def blank_unused(library: Path) -> None:
    """Zeros take no room in an archive and leave every offset as it is. ICU would report such an item as invalid."""
    data = bytearray(library.read_bytes())
    header = data.index(FORMAT) - FORMAT_OFFSET
    contents = header + struct.unpack_from("<H", data, header)[0]
    (count,) = struct.unpack_from("<I", data, contents)
    entries = [struct.unpack_from("<II", data, contents + 4 + 8 * number) for number in range(count)]
    for (name, start), (_, end) in pairwise(entries):
        if data[contents + name : data.index(0, contents + name)].endswith(UNUSED):
            data[contents + start : contents + end] = bytes(end - start)
    library.write_bytes(data)
