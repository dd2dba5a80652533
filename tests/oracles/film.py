"""Prints the grey level at the middle of each frame of a GIF."""

import json
import sys

from PIL import Image, ImageSequence

with Image.open(sys.argv[1]) as film:
    middle = (film.width // 2, film.height // 2)
    print(json.dumps([frame.convert("L").getpixel(middle) for frame in ImageSequence.Iterator(film)]))
