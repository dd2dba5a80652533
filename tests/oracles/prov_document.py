"""Reads a PROV-JSON file with the prov package, and prints which files each was derived from, and the records' counts."""

import json
import sys
from collections import Counter

from prov.model import ProvDerivation, ProvDocument

document = ProvDocument.deserialize(sys.argv[1], format="json")


def label(identifier):
    (record,) = document.get_record(identifier)
    return str(record.label)


derivations = [[label(end) for end in record.args[:2]] for record in document.get_records(ProvDerivation)]
counts = Counter(record.get_type().localpart for record in document.get_records())
print(json.dumps({"derivations": sorted(derivations), "counts": counts}))
