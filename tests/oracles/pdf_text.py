"""What PDFium reads in a PDF: each page's size and text, and how far its letters reach."""

import json
import sys

import pypdfium2


def read(page):
    text = page.get_textpage()
    boxes = [text.get_charbox(place) for place in range(text.count_chars())]
    inked = [box for box in boxes if box[2] > box[0]]
    kinds = [part.type for part in page.get_objects()]
    return {
        "size": page.get_size(),
        "text": " ".join(text.get_text_range().split()),
        "reach": [pick(box[edge] for box in inked) for edge, pick in enumerate((min, min, max, max))],
        "images": kinds.count(pypdfium2.raw.FPDF_PAGEOBJ_IMAGE),
    }


document = pypdfium2.PdfDocument(sys.argv[1])
print(json.dumps({"title": document.get_metadata_value("Title"), "pages": [read(page) for page in document]}))
