"""Draws a PDF's pages side by side with PDFium, and prints their number."""

import sys

import pypdfium2
from PIL import Image, ImageOps

pages = [ImageOps.expand(page.render().to_pil(), 2, "silver") for page in pypdfium2.PdfDocument(sys.argv[1])]
sheet = Image.new("RGB", (sum(page.width for page in pages), pages[0].height))
for place, page in enumerate(pages):
    sheet.paste(page, (place * page.width, 0))
sheet.save(sys.argv[2], optimize=True)
print(len(pages))
