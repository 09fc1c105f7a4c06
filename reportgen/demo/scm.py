"""The scm part of the demo: for each family, a fitted generator beside fresh valid images."""

from pathlib import Path
from typing import Any

import numpy as np

from reportgen.demo.scm_generators import fit_alphabet, fit_flags, fit_voronoi
from reportgen.suites.scm.families import Painter, make_painter

_TRAINING, _SAMPLES, _FID = 240, 200, 18
_GENERATORS = {
    "flags": (
        "Flag rules",
        "square chain",
        fit_flags,
        "An autoregressive model, trained briefly, that chooses each square from those before it, "
        "and fills it from one of two learnt histograms.",
    ),
    "voronoi": (
        "Voronoi rules",
        "cell model",
        fit_voronoi,
        "Kernel estimates of the number of cells and of shade given area. The drawing of cells is built in, "
        "and each cell takes its shade without regard to the others.",
    ),
    "alphabet": (
        "Alphabet rules",
        "tile chain",
        fit_alphabet,
        "An autoregressive model over a learnt codebook of tiles. It sees the tile to the left and the tile above, "
        "and cannot count.",
    ),
}


def prepare(folder: Path, seed: int) -> list[dict[str, Any]]:
    (folder / "scm").mkdir(exist_ok=True)
    return [_section(folder, kind, np.random.default_rng([seed, index])) for index, kind in enumerate(_GENERATORS)]


def _section(folder: Path, kind: str, random: np.random.Generator) -> dict[str, Any]:
    title, name, fit, description = _GENERATORS[kind]

    def save(role: str, paint: Painter, count: int) -> str:
        path = f"scm/{kind}-{role}.npy"
        np.save(folder / path, [paint(random) for _ in range(count)])
        return path

    by_the_rules = make_painter(kind)
    training = save("training", by_the_rules, _TRAINING)
    generator = fit(np.load(folder / training))
    return {
        "name": f"scm-{kind}",
        "title": title,
        "kind": kind,
        "reference": training,
        "fid": _FID,
        "encoder": "inception-tv",
        "gates": ["valid >= 95%"],
        "candidates": [
            {
                "name": name,
                "path": save("generated", generator, _SAMPLES),
                "origin": "generated",
                "description": f"{description} Fitted to {_TRAINING} images for this report.",
            },
            {
                "name": f"held-out {kind}",
                "path": save("held-out", by_the_rules, _SAMPLES),
                "origin": "real",
                "description": "Fresh images from the process that made the training set.",
            },
        ],
    }
