"""The build backend (PEP 517) through which uv and pip install from a checkout or a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    target = ROOT / "target"
    # A git URL is built in the installer's cache, where gigabytes would stay behind.
    is_ours = not target.exists()
    try:
        subprocess.run([ROOT / "x", "package", "wheel"], check=True, env={**os.environ, "X_PYTHON": sys.executable})
        (wheel,) = (target / "package").glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name
    finally:
        if is_ours:
            shutil.rmtree(target, ignore_errors=True)
