"""The three families by name: their rules and the faults that can be planted."""

from typing import Literal

Kind = Literal["flags", "voronoi", "alphabet"]
SIDE = 256

RULES = {
    "flags": ("pattern", "forbidden", "intensity", "texture"),
    "voronoi": ("region_count", "shade_order", "flat_shading"),
    "alphabet": ("legible", "letter_counts", "pairs"),
}
FAULTS = {
    "flags": {
        "flipped-square": "pattern",
        "forbidden-square": "forbidden",
        "gaussian": "intensity",
        "correlated": "texture",
    },
    "voronoi": {"24-cells": "region_count", "shuffled-shades": "shade_order", "gradient": "flat_shading"},
    "alphabet": {"illegible-tile": "legible", "changed-letter": "letter_counts", "broken-pair": "pairs"},
}
"""Each fault, with the rule that it breaks."""
NO_PATTERNS = "voronoi images have no patterns; leave that option out"
