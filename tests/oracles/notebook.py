"""Validates a notebook with nbformat, then runs its cells inside an event loop, as a kernel does."""

import asyncio
import contextlib
import sys

import nbformat

notebook = nbformat.read(sys.argv[1], as_version=nbformat.NO_CONVERT)
nbformat.validate(notebook)


async def run():
    names = {}
    for cell in notebook.cells:
        exec(cell.source, names)  # noqa: S102 - running the cells is the check


with contextlib.redirect_stdout(sys.stderr):
    asyncio.run(run())
print(len(notebook.cells))
