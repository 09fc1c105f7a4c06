"""Rebuilding every target with every method, and recording how close each came."""

import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

from PIL import Image

from reportgen.core.errors import InputError
from reportgen.core.progress import progress
from reportgen.networks.weights import Weights
from reportgen.suites.recorder import Qualifiers, Recorder
from reportgen.suites.synthesis.digit_networks import TRAINING_DIGITS, digit_network
from reportgen.suites.synthesis.exhibits import Exhibits, shown_jobs
from reportgen.suites.synthesis.methods import DEFAULT, KINDS, SUBSTITUTE, Method
from reportgen.suites.synthesis.pretrained import Choice, choose_networks, least_side
from reportgen.suites.synthesis.runs import Job, Rebuilder
from reportgen.suites.synthesis.scores import Scorer
from reportgen.suites.synthesis.settings import Row, Settings
from reportgen.suites.synthesis.targets import Target, read_targets

MAX_RUNS = 50_000
_FEATURE_SCORES = ("loss", "initial_loss")
_PROBABILITIES = ("target_probability", "judge_probability")
_SCORES = (*_FEATURE_SCORES, "objective_left", "ssim", "psnr", *_PROBABILITIES)


@dataclass(frozen=True)
class _Scored:
    job: Job
    scores: dict[str, float]
    seconds: float
    file_name: str


def weights_for(settings: Settings) -> list[Weights]:
    return [choice.weights for choice in choose_networks(settings.methods()) if choice.weights]


def measure(settings: Settings, recorder: Recorder) -> None:
    targets, unreadable = read_targets(settings, recorder)
    draws = [(seed, start) for seed in recorder.seeds for start in range(settings.starts)]
    methods, names = settings.methods(), settings.method_names()
    if (runs := len(targets) * len(draws) * len(methods)) > MAX_RUNS:
        raise InputError(f"targets × seeds × starts × methods make {runs:,} runs, over the limit of {MAX_RUNS:,}")
    choices = choose_networks(methods)
    _check_sizes(targets, methods, choices)
    rebuilders = [Rebuilder(*pair, recorder.seed, recorder.device) for pair in zip(methods, choices, strict=True)]
    scorer = Scorer(targets, recorder.seed)
    _describe(settings, recorder, targets, choices, scorer)

    # A result is meant to look like its target, so it is as private.
    public = list(compress(targets, recorder.may_show([target.pixels for target in targets])))
    shown = shown_jobs(public, draws, recorder.seed)
    exhibits = Exhibits(shown, methods, recorder)
    jobs = list(dict.fromkeys([*shown[:1], *(Job(target, *draw) for target in targets for draw in draws)]))
    numbers = {target: number for number, target in enumerate(targets, 1)}
    scored: defaultdict[tuple[int, int], list[_Scored]] = defaultdict(list)
    for index, rebuilder in enumerate(rebuilders):
        with progress(f"Descending: {names[index]}", len(jobs) * rebuilder.method.steps) as advance:
            for run in rebuilder.run(jobs, rebuilders[0].features, advance):
                exhibits.add(index, run)
                target, seed, start = run.job
                file_name = f"result-{numbers[target]}-method{index + 1}-seed{seed}-start{start + 1}.png"
                if not recorder.picture(file_name, Image.fromarray(run.picture), of=[target.pixels]):
                    file_name = ""
                scored[target.candidate, index].append(_Scored(run.job, scorer(run), run.seconds, file_name))
    for found in scored.values():
        found.sort(key=lambda run: (numbers[run.job.target], run.job.seed, run.job.start))

    rows = {row.record.name: scored[row.candidate, row.method] for row in settings.rows()}
    for row in settings.rows():
        _record_row(recorder, row, rows[row.record.name], methods[row.method], choices, unreadable[row.candidate])
    _save_table(recorder, rows)
    exhibits.save(names)
    recorder.details |= {
        "targets": len(targets),
        "draws": len(draws),
        "shown": [{"target": job.target.name, "draw": draws.index((job.seed, job.start)) + 1} for job in shown],
    }


def _check_sizes(targets: Sequence[Target], methods: Sequence[Method], choices: Sequence[Choice]) -> None:
    smallest = min(targets, key=lambda target: min(target.pixels.shape[:2]))
    side = min(smallest.pixels.shape[:2])
    for method, choice in zip(methods, choices, strict=True):
        if side < (needed := least_side(choice.network, method.layers)):
            raise InputError(
                f"{smallest.name} has a side of {side} pixels, and layer {max(method.layers)} of {choice.network} "
                f"needs {needed}; raise `size` or choose an earlier layer"
            )


def _record_row(
    recorder: Recorder, row: Row, runs: Sequence[_Scored], method: Method, choices: Sequence[Choice], left_out: int
) -> None:
    name = row.record.name
    recorder.task(name, "image-to-image")
    recorder.share(name, "unreadable", left_out, left_out + len({run.job.target for run in runs}), independent=False)
    any_substitute = any(choice.substitute for choice in choices)

    def qualifiers(metric: str) -> Qualifiers:
        uses_yardstick = metric in _FEATURE_SCORES
        return {
            # A verdict names the substitute through this field.
            "encoder": choices[0].network if uses_yardstick else SUBSTITUTE if any_substitute else None,
            "substitute": choices[row.method].substitute or (uses_yardstick and choices[0].substitute),
            "left_out": left_out,
        }

    by_draw: defaultdict[tuple[int, int], list[dict[str, float]]] = defaultdict(list)
    for run in runs:
        by_draw[run.job.seed, run.job.start].append(run.scores)
    for metric in _SCORES:
        for position, scores in enumerate(list(by_draw.values()) or [[]]):
            values = [found[metric] for found in scores if metric in found]
            if reason := _why_undefined(values, has_targets=bool(runs)):
                recorder.undefined(name, metric, reason, len(values), qualifiers(metric)["encoder"])
            else:
                own = qualifiers(metric)
                own["left_out"] = 0 if position else left_out  # Draws add theirs up, and all lack the same targets.
                recorder.value(name, metric, statistics.fmean(values), len(values), **own)
    if runs:
        recorder.value(name, "steps", method.steps, len(runs), **qualifiers("steps"))
        seconds = statistics.fmean(run.seconds for run in runs)
        recorder.value(name, "seconds", seconds, len(runs), **qualifiers("seconds"))


def _why_undefined(values: Sequence[float], *, has_targets: bool) -> str | None:
    if not has_targets:
        return "none of its targets could be read"
    if not values:
        return "the classifier, which takes light grey digits on a dark ground, calls none of the targets an 8"
    return "the descent diverged; lower step_size" if any(map(math.isnan, values)) else None


def _save_table(recorder: Recorder, rows: dict[str, list[_Scored]]) -> None:
    runs = [run for found in rows.values() for run in found]
    columns = {
        "candidate": [name for name, found in rows.items() for _ in found],
        "target": [run.job.target.name for run in runs],
        "seed": [run.job.seed for run in runs],
        "start": [run.job.start + 1 for run in runs],
        **{metric: [run.scores.get(metric) for run in runs] for metric in _SCORES},
        "picture": [run.file_name and f"data/{recorder.section.name}/{run.file_name}" for run in runs],
    }
    recorder.table("runs", "Every run, with the path of its result in the report folder", columns)  # type: ignore[arg-type]


def _describe(
    settings: Settings, recorder: Recorder, targets: Sequence[Target], choices: Sequence[Choice], scorer: Scorer
) -> None:
    """Write down how the numbers are made."""
    methods = [replace(m, network=choice.network) for m, choice in zip(settings.methods(), choices, strict=True)]
    for choice in choices:
        if choice.weights:
            recorder.weights(choice.weights)
        if choice.substitute:
            recorder.caution(
                f"The weights of {KINDS[DEFAULT].label} could not be downloaded, so {KINDS[SUBSTITUTE].label} stands "
                "in. Its numbers do not compare with the classic recipe's, and decide no gate. "
                f"Name the network {SUBSTITUTE} to gate on them."
            )
    sizes = sorted({(target.pixels.shape[1], target.pixels.shape[0]) for target in targets})
    inverted = sum(target.inverted for target in targets)
    yardstick = replace(methods[0], distance="l1").loss_in_words
    recorder.protocol["Feature loss"] = yardstick
    recorder.protocol["Target size"] = "{}×{}".format(*sizes[0]) if len(sizes) == 1 else "mixed"
    recorder.protocol["Inverted targets"] = "all" if inverted == len(targets) else "some" if inverted else "none"
    named = list(zip(settings.method_names(), methods, strict=True))
    for name, method in named:
        recorder.facts[f"Method: {name}"] = f"{method.loss_in_words}; {method.descent_in_words}"
    trained = dict(scorer.classifiers)
    if any(method.network == "siamese" for method in methods):
        trained["siamese"] = digit_network("siamese", recorder.seed)
    recorder.details |= {
        "yardstick": yardstick,
        "descent": methods[0].descent_in_words,
        "methods": [{"name": name, "network": method.network} for name, method in named],
        "inverted": inverted,
        "eights": len(scorer.eights),
        "training_digits": TRAINING_DIGITS,
        "trained": {
            key: {"errors": network.errors, "tested": network.tested, "positives": network.positives}
            for key, network in trained.items()
        },
    }
