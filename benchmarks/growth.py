"""Whether cost grows no faster than the job. Cheap encoders are used, so that no network hides the rest."""

import json
import os
import shlex
import tarfile
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image

import reportgen
from benchmarks.coverage import ring_points
from benchmarks.support import REPORTGEN, timed
from reportgen.core.cache import without_cache
from reportgen.core.progress import log
from reportgen.suites.images.votes.key import Key
from reportgen.suites.scm.families import make_painter

MOST_GROWTH = 4.5
_RANDOM = np.random.default_rng(0)
_OWN_METRIC = """import reportgen

@reportgen.metric(better="higher", question="fidelity", meaning="The mean pixel value.")
def brightness(pictures):
    return pictures.mean(axis=(1, 2, 3))
"""


def pictures(count: int, side: int = 32, brightness: int = 0) -> np.ndarray:
    coarse = _RANDOM.integers(brightness, 200 + brightness, (count, 6, 6, 3), np.uint8)
    return np.stack([Image.fromarray(cells).resize((side, side), Image.Resampling.BICUBIC) for cells in coarse])


def write_folder(folder: str, images: np.ndarray) -> None:
    Path(folder).mkdir(parents=True)
    for number, pixels in enumerate(images):
        Image.fromarray(pixels).save(f"{folder}/{number}.png", compress_level=1)


@contextmanager
def _scratch() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def _seconds(work: Callable[[], object]) -> np.ndarray:
    """Wall and processor seconds, with those of child processes."""
    started = np.array([time.perf_counter(), sum(os.times()[:4])])
    work()
    return np.array([time.perf_counter(), sum(os.times()[:4])]) - started


def _command(line: str, cache: str | None = "cache") -> np.ndarray:
    return _seconds(lambda: timed([*REPORTGEN, *shlex.split(line)], Path(cache) if cache else None))


def _compared(small: np.ndarray, large: np.ndarray) -> str:
    wall, processor = (f"{a:5.1f} to {b:5.1f} s, {b / a:4.1f} times" for a, b in zip(small, large, strict=True))
    return f"{wall} (processor: {processor})"


def _write_candidates(suite: str, count: int) -> str:
    """Returns the suite's command."""
    names = [f"run-{number}" + ("" if suite == "gallery" else ".npy") for number in range(count)]
    paint, pool = make_painter("flags"), pictures(20, 96)
    for number, name in enumerate(names):
        if suite == "gallery":  # From few pictures, so that the classifier has little to do.
            write_folder(name, _RANDOM.permutation(pool)[:5])
        elif suite == "scm":
            np.save(name, [paint(_RANDOM) for _ in range(20)])
        elif suite == "coverage":
            np.save(name, ring_points(_RANDOM, 1000, 0.001 * number))
        else:
            np.save(name, pictures(100 if suite == "images" else 1, brightness=number % 50))
    np.save("real.npy", [paint(_RANDOM) for _ in range(200)] if suite == "scm" else pictures(1000))
    commands = {
        "images": "images real.npy --encoder pixels",
        "scm": "scm check flags --reference real.npy",
        "synthesis": "synthesis --network pixel --steps 40",
    }
    return " ".join([commands.get(suite, suite), *names])


def growth(*suites: str) -> None:
    """Four times the candidates, as whole processes with the site."""
    for suite in suites or ("images", "coverage", "scm", "gallery", "synthesis"):
        few, taken = 10 if suite == "synthesis" else 50, []
        for count in (few, 4 * few):
            with _scratch():
                # The gallery needs the weights in the usual cache.
                taken.append(_command(_write_candidates(suite, count), None if suite == "gallery" else "cache"))
        print(f"{suite:9} {few} to {4 * few:3} candidates: {_compared(*taken)}; target: at most {MOST_GROWTH}")


def _write_sets(count: int) -> None:
    real, fake, labels = pictures(count), pictures(count, brightness=10), np.arange(count) % 10
    np.save("real.npy", real)
    np.save("fake.npy", fake)
    np.save("floats.npy", fake / np.float32(127.5) - 1)
    np.save("large.npy", pictures(count, 64))
    np.save("rebuilt.npy", real ^ 3)
    np.savez("keys.npz", samples=fake, masks=fake // 128)
    np.savez("real.npz", real, labels)
    np.savez("fake.npz", fake, labels)
    write_folder("fake", fake)
    with tarfile.open("fake.tar", "w") as archive:
        archive.add("fake")
    for step in range(count // 75):
        np.save(f"step-{step}.npy", pictures(200, brightness=step))
    Path("own.py").write_text(_OWN_METRIC)


_IMAGES: dict[str, tuple[str, str | None, dict[str, Any]]] = {
    "array": ("real.npy", "fake.npy", {}),
    "glob": ("real.npy", "fake/*.png", {}),
    "FILE::KEY": ("real.npy", "keys.npz::samples", {}),
    "archive": ("real.npy", "fake.tar", {}),
    "pixel range": ("real.npy", "floats.npy", {"pixel_range": "-1,1"}),
    "fit-reference": ("large.npy", "fake.npy", {"fit_reference": True}),
    "protocol": ("real.npy", "fake.npy", {"protocol": "dgm-eval"}),
    "own metric": ("real.npy", "fake.npy", {"metrics": "own.py:brightness"}),
    "classes": ("real.npz", "fake.npz", {}),
    "paired": ("real.npy", "rebuilt.npy", {"paired": True, "metrics": "psnr,ssim"}),
    "find-best": ("real.npy", None, {"sweep": "step-{step}.npy", "find_best": True}),
    "sweep": ("real.npy", None, {"sweep": "step-{step}.npy"}),
}
"""The reference, the candidate and the keywords. The last one's report serves the commands that need a report."""
_OF_A_REPORT = ("render", "verify", "table", "card", "handout", "diff report report")
_SWEEP = "images real.npy --sweep step-{step}.npy --encoder pixels --no-site"


def _in_python(work: Callable[[], object]) -> np.ndarray:
    with without_cache(), warnings.catch_warnings(action="ignore"), patch.object(log, "disabled", True):
        return _seconds(work)


def _evaluate() -> None:
    evaluator = reportgen.Evaluator("real.npy", encoders="pixels")
    fake = np.load("fake.npy")
    for batch in np.array_split(fake, len(fake) // 50):
        evaluator.update(batch)
    evaluator.compute()


def _write_votes(raters: int) -> None:
    study = Key.model_validate_json(Path("study.key.json").read_bytes()).study
    Path("votes").mkdir()
    for rater in range(raters):
        votes = np.column_stack([_RANDOM.permutation(60), _RANDOM.integers(2, size=60)]).tolist()
        record = {"kind": "reportgen-votes", "study": study, "rater": str(rater), "votes": votes}
        Path(f"votes/{rater}.json").write_text(json.dumps(record))


def _time_features(count: int) -> Iterator[tuple[str, np.ndarray]]:
    _write_sets(count)
    for number, (name, (reference, candidate, keys)) in enumerate(_IMAGES.items()):
        flags = [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in keys.items()]
        line = shlex.join(["images", reference, *filter(None, [candidate]), "--encoder=pixels", "--no-site", *flags])
        yield f"{name}, command", _command(line, "cache" if name == "sweep" else f"cache-{number}")
        section = {"reference": reference, "candidates": [candidate] if candidate else [], "encoders": "pixels"}
        run = partial(reportgen.run, {"images": section | keys}, allow_code=True, out=f"report-{number}", site=False)
        yield f"{name}, Python", _in_python(run)
    yield "Evaluator, Python", _in_python(_evaluate)
    for line in _OF_A_REPORT:
        yield f"{line.split()[0]}, command", _command(line)
    yield "baseline, command", _command(f"{_SWEEP} --out next --baseline report --gate 'fid <= baseline + 5%'")
    yield "load and to_frame, Python", _in_python(lambda: reportgen.load("report").to_frame())
    yield "study, command", _command("study report-0 --out study")
    _write_votes(count // 30)
    yield "votes, command", _command("images real.npy fake.npy --encoder pixels --no-site --votes votes --out voted")


def interfaces(count: int = 300) -> None:
    """Sets of `count` pictures, sweeps of 4 candidates and 10 raters, against ten times as many of each."""
    taken = []
    for size in (count, 10 * count):
        with _scratch():
            taken.append(dict(_time_features(size)))
    for name, small in taken[0].items():
        print(f"{name:26} {_compared(small, taken[1][name])}")
