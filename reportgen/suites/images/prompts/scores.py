"""Each picture's CLIP score, whichever encoder the other metrics use."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from reportgen.core.intervals import error_interval
from reportgen.metrics import clip_score
from reportgen.metrics.prompt_scores import error_over_prompts, mismatched_score
from reportgen.networks.prompts import cut_prompts, prompt_features
from reportgen.suites.images.context import Context
from reportgen.suites.images.sets import encode
from reportgen.suites.metric import Undefined


@dataclass(frozen=True)
class PromptScores:
    """For the samples that have a prompt."""

    asked: set[str]
    """Every prompt of the set, also outside a subset."""
    rows: list[int]
    prompts: list[str]
    groups: np.ndarray
    """Each prompt as a number, in the order of their first appearance."""
    scores: np.ndarray
    are_cut: np.ndarray
    mismatched: np.ndarray
    """What each picture scores with the set's other prompts. Empty where there are none."""

    @cached_property
    def by_prompt(self) -> dict[str, float]:
        means = np.bincount(self.groups, self.scores) / np.bincount(self.groups)
        return dict(zip(dict.fromkeys(self.prompts), means.tolist(), strict=True))

    @cached_property
    def cut(self) -> set[str]:
        return set(compress(self.prompts, self.are_cut))

    def interval(self, values: np.ndarray) -> tuple[float, float] | None:
        """Of the mean of a value for each picture, over prompts."""
        error = error_over_prompts(values, self.groups)
        return None if error is None else error_interval(float(values.mean()), error, len(self.by_prompt) - 1)


def prompt_scores(context: Context) -> PromptScores | Undefined:
    samples, real = context.samples, context.real
    is_wanted = any("text" in metric.needs for metric in real.settings.wanted_metrics())
    clip = real.encoder if real.encoder and real.encoder.has_text_tower else real.clip
    if not (is_wanted and clip and samples.given.images):
        return Undefined("it needs pictures and a CLIP encoder", len(samples))
    prompts = {row: entry.prompt for row, entry in enumerate(samples.entries) if entry.prompt}
    if not prompts:
        return Undefined("no picture has a prompt; give them with --prompts", len(samples))
    rows, texts = list(prompts), list(prompts.values())
    numbers: dict[str, int] = {}
    groups = np.array([numbers.setdefault(text, len(numbers)) for text in texts])

    def compute() -> dict[str, np.ndarray]:
        # The seed alone orders a set, so every encoder gives the same rows.
        seen = samples if clip is real.encoder else encode(samples.given, clip, real.device, real.seed, samples.total)
        pictures, read = seen.features[rows], prompt_features(clip, texts, real.device)
        return {
            "scores": clip_score(pictures, read),
            "are_cut": np.array(cut_prompts(clip, texts)),
            "mismatched": mismatched_score(pictures, read, groups),
        }

    asked = {entry.prompt for entry in samples.whole if entry.prompt}
    return PromptScores(asked, rows, texts, groups, **samples.kept("prompt scores", compute))


def prompt_columns(context: Context) -> dict[str, list[Any]]:
    """For the table of samples, which is written under the first encoder."""
    entries = context.samples.entries
    columns: dict[str, list[Any]] = {}
    if any(entry.prompt for entry in entries):
        columns["prompt"] = [entry.prompt for entry in entries]
    if isinstance(found := prompt_scores(context), PromptScores):
        for heading, values in (("CLIP score", found.scores.round(3)), ("prompt cut", found.are_cut)):
            by_row = dict(zip(found.rows, values.tolist(), strict=True))
            columns[heading] = [by_row.get(row) for row in range(len(entries))]
    return columns
