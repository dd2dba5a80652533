"""A job's floor: the time that GDAL needs just to decode its inputs and encode its outputs."""

import json
import shlex
import shutil
import tempfile
from pathlib import Path

from programs import CORES, program


def gdal_python():
    """The interpreter of GDAL's own scripts has the GDAL that geowarrant uses. Ours has only rasterio's."""
    with open(shutil.which("gdal_calc.py")) as file:
        return shlex.split(file.readline().removeprefix("#!"))


def part(path, **options):
    """Of an input: a raster's `window` or reduced `size`, or a layer's `bounds`."""
    return {"path": path, **options}


def floor(bench, inputs, outputs=(), level=None):
    """`outputs` are the job's own. A file does not tell DEFLATE's `level`, so give it unless it is the default."""
    plan = {
        "inputs": [one if isinstance(one, dict) else part(one) for one in inputs],
        "outputs": outputs,
        "level": level,
        "cores": CORES,
        "folder": tempfile.mkdtemp(dir=bench.workspace),
    }
    recode = Path(__file__).with_name("recode.py")
    return float(program(*gdal_python(), "-E", recode, text=json.dumps(plan, default=str)).result)
