"""Metrics in everyday words."""

from dataclasses import dataclass, replace

from reportgen.core.results import About, Measurement
from reportgen.report.numbers import number, shown_apart, shown_value

_LEAST_FOR_RATIO = 0.05
"""A ratio to a smaller share is mostly noise."""


@dataclass(frozen=True)
class Scale:
    more: str
    less: str
    times: str = ""
    alone: str = ""


_AMOUNT = Scale("more", "less", "{} as much", "{}")
_OFTEN = Scale("more often", "less often", "{} as often", "{} of the time")
_COUNT = Scale("more", "fewer", alone="{}")
_DISTANCE = Scale("further from", "closer to")
_LIKENESS = Scale("more closely", "less closely")
_SSIM = replace(_LIKENESS, alone="with a likeness of {} out of 1")

PHRASES: dict[tuple[str, str], tuple[str, Scale]] = {
    ("images", "preferred"): ("wins people's votes {}", _OFTEN),
    ("images", "psnr"): ("rebuilds the originals {}", _LIKENESS),
    ("images", "class_accuracy"): ("draws the right class {}", _OFTEN),
    ("images", "ssim"): ("keeps the originals' structure {}", _SSIM),
    ("images", "recall"): ("covers {} of the real variety", _AMOUNT),
    ("images", "precision"): ("makes realistic pictures {}", _OFTEN),
    ("images", "clip_score"): ("follows its prompts {}", _LIKENESS),
    ("images", "fooled"): ("passes for real with people {}", _OFTEN),
    ("images", "near_copies"): ("nearly copies a training picture {}", _OFTEN),
    ("images", "fid"): ("is {} the real pictures overall", _DISTANCE),
    ("images", "coverage"): ("comes near {} of the real pictures", _COUNT),
    ("images", "kid"): ("is {} the real pictures on a second measure", _DISTANCE),
    ("images", "duplicates"): ("repeats itself {}", _OFTEN),
    ("scm", "valid"): ("keeps every rule in {} of its images", _COUNT),
    ("scm", "repeats"): ("repeats a training image {}", _OFTEN),
    ("scm", "prevalence_gap"): ("is {} the right mix of classes", _DISTANCE),
    ("coverage", "modes"): ("reaches {} of the target's clusters", _COUNT),
    ("coverage", "accepted"): ("lands on the target {}", _OFTEN),
    ("coverage", "ring_residual"): ("lands {} where real points lie", _DISTANCE),
    ("coverage", "near_training"): ("lands beside a training point {}", _OFTEN),
    ("coverage", "distinct"): ("avoids repeating a point {}", _OFTEN),
    ("gallery", "sources"): ("holds {} different pictures", _COUNT),
    ("gallery", "content"): ("shows what was asked for in {} of its files", _COUNT),
    ("gallery", "licensed"): ("has a licence and an author for {} of its files", _COUNT),
    ("synthesis", "ssim"): ("rebuilds the target {}", _SSIM),
    ("synthesis", "target_probability"): ("convinces the digit classifier {}", Scale("more", "less")),
}
"""By suite and metric, the most telling first. Each follows a candidate's name."""


def speaks_alone(found: Measurement) -> bool:
    """Whether the value means something to a layperson without another beside it."""
    return (found.suite, found.metric) in PHRASES and bool(PHRASES[found.suite, found.metric][1].alone)


def alone(found: Measurement, metric: About, value: str = "") -> str:
    """As in "covers 40% of the real variety"."""
    value = value or shown_value(found, metric)
    pattern, scale = PHRASES.get((found.suite, found.metric), ("", None))
    if scale and scale.alone:
        return pattern.format(scale.alone.format(value)).replace(" 1 different pictures", " only one picture")
    return f"scores {value} on {metric.label}"


def compared(own: Measurement, other: Measurement, metric: About) -> str:
    """As in "covers twice as much of the real variety (40% against 20%)"."""
    first, second = own.value or 0, other.value or 0
    values = " against ".join(shown_apart(own, other, metric))
    if (own.suite, own.metric) not in PHRASES:
        word = "better" if metric.merit(first) > metric.merit(second) else "worse"
        return f"scores {word} on {metric.label} ({values})"
    pattern, scale = PHRASES[own.suite, own.metric]
    degree = scale.more if first > second else scale.less
    if scale.times and second >= _LEAST_FOR_RATIO and first >= 2 * second:
        ratio = number(first / second, 2)
        degree = scale.times.format("twice" if ratio == "2" else f"{ratio} times")
    if metric.kind == "number":
        name, _, unit = metric.label.partition(" (")
        values = f"{name} {values} {unit.removesuffix(')')}".rstrip()
    return f"{pattern.format(degree)} ({values})"
