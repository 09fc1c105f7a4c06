"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all but `gpu`. Use an idle Linux machine."""

import sys
from importlib import import_module

from benchmarks.support import DATA

BENCHMARKS = {
    "job": ("images", "job"),
    "fid": ("images", "fid"),
    "sweep": ("images", "sweep"),
    "fid-error": ("fid_error", "main"),
    "encoders": ("encoders", "main"),
    "evaluator": ("evaluator", "main"),
    "features": ("scale", "features"),
    "features-50k": ("scale", "features", 50_000),
    "memory": ("scale", "memory"),
    "gpu": ("gpu", "main"),
    "demo": ("demo", "main"),
    "memorization": ("memorization", "main"),
    "coverage": ("coverage", "main"),
    "scm": ("scm", "speed"),
    "scm-accuracy": ("scm", "accuracy"),
    "gallery": ("gallery", "main", 600),
    "gallery-pets": ("gallery", "main", 33, DATA / "oxford-pets"),
    "gallery-10k": ("gallery", "main", 10_000),
    "synthesis": ("synthesis", "main"),
    "paired": ("paired", "main"),
    "growth": ("growth", "growth"),
    "interfaces": ("growth", "interfaces"),
}

if __name__ == "__main__":
    names = sys.argv[1:] or [name for name in BENCHMARKS if name != "gpu"]
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join(BENCHMARKS)}")
    sys.stdout.reconfigure(line_buffering=True)
    for name in names:
        module, function, *arguments = BENCHMARKS[name]
        print(f"== {name}")
        getattr(import_module(f"benchmarks.{module}"), function)(*arguments)
