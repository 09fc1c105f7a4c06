"""A user's function as a metric."""

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import ValidationError

from reportgen.core.cache import without_cache
from reportgen.core.errors import InputError, PlanError
from reportgen.core.hashing import digest_of, file_digest
from reportgen.core.results import About, Question
from reportgen.inputs.code import Code
from reportgen.inputs.python_objects import as_array
from reportgen.networks.batches import is_out_of_memory
from reportgen.networks.encoders import Encoder, function_encoder
from reportgen.suites.images.context import Context
from reportgen.suites.images.sets import encode
from reportgen.suites.metric import Metric, Result, Score, Undefined

F = TypeVar("F", bound=Callable[..., Any])


def _source_digest(function: Callable[..., Any]) -> str:
    with suppress(OSError, TypeError):
        return digest_of(inspect.getsource(function))[:12]
    code = inspect.unwrap(function).__code__  # A function typed at a prompt has no source.
    return digest_of(code.co_code, code.co_names, [value for value in code.co_consts if not inspect.iscode(value)])[:12]


def _call(key: str, function: Callable[[], Any]) -> np.ndarray:
    try:
        returned = function()
    except Exception as error:  # The user's code may raise anything.
        if isinstance(error, RuntimeError) and is_out_of_memory(error):
            raise  # The batch is halved.
        raise InputError(f"the metric {key} raised {type(error).__name__}: {error}") from error
    with suppress(TypeError, ValueError):
        if (scores := as_array(returned)).dtype.kind in "buif":
            return scores.astype(np.float64)
    raise InputError(f"the metric {key} returned {type(returned).__name__}, not numbers")


def _one_each(key: str, scores: np.ndarray, count: int) -> np.ndarray:
    if scores.size != count:
        raise InputError(f"the metric {key} returned shape {scores.shape} for {count} samples; give a score for each")
    return scores.ravel()


def _score_bytes(key: str, function: Callable[..., Any], batch: np.ndarray) -> np.ndarray:
    """Features are finite float32. As its eight bytes, a score passes through them unrounded, and may be NaN."""
    return _one_each(key, _call(key, partial(function, batch)), len(batch)).view(np.uint8).reshape(-1, 8)


def _mean(key: str, scores: np.ndarray, kind: str, context: Context) -> Result:
    samples, n = context.samples, len(scores)
    if undefined := int((~np.isfinite(scores)).sum()):
        return Undefined(f"its function gave NaN or infinity for {undefined:,} of {n:,} samples", n)
    fields: dict[str, Any] = {"per_sample": {key: scores.tolist()}}
    fields["smaller_side"] = n if samples.total < len(samples.whole) else None
    if kind == "share":
        if not np.isin(scores, (0, 1)).all():
            raise InputError(f"the metric {key} is a share, so it must return true or false for each sample")
        return Score.share(int(scores.sum()), samples.total, **fields)
    if n > 1:
        fields |= {"standard_error": float(scores.std(ddof=1) / np.sqrt(n)), "degrees_of_freedom": n - 1.0}
    return Score(float(scores.mean()), n, left_out=len(samples.unreadable), **fields)


@dataclass(frozen=True)
class OfPictures:
    """Its scores are taken as a network's features are, in one pass over the pictures."""

    key: str
    kind: str
    encoder: Encoder

    def __call__(self, context: Context) -> Result:
        real = context.real
        with nullcontext() if self.encoder.cacheable else without_cache(["features"]):
            encoded = encode(
                replace(context.samples.given, statistics=None),
                self.encoder,
                real.device,
                real.seed,
                real.settings.samples,
            )
        return _mean(self.key, encoded.features[:].astype(np.uint8).view(np.float64).ravel(), self.kind, context)


def _of_features(key: str, kind: str, function: Callable[..., Any], with_reference: bool, context: Context) -> Result:
    if with_reference and (lacking := context.lacks_reference(1)):
        return lacking
    # Copies, since other metrics go on to use the same rows.
    reference = {"reference": np.array(context.reference.features[:])} if with_reference else {}
    scores = _call(key, partial(function, features=np.array(context.samples.features[:]), **reference))
    if scores.ndim:
        return _mean(key, _one_each(key, scores, len(context.samples)), kind, context)
    if kind == "share" and (scores < 0 or scores > 1):
        raise InputError(f"the metric {key} is a share, so it must lie from 0 to 1, and it returned {scores:g}")
    return context.whole_set(float(scores), with_reference=with_reference)


def _as_metric(function: Callable[..., Any], key: str, about: About, cacheable: bool) -> Metric:
    names = inspect.signature(function).parameters
    if "features" in names:
        needs = ("features", "reference") if "reference" in names else ("features",)
        compute: Any = partial(_of_features, key, about.kind, function, "reference" in names)
        return Metric(key, about, compute, needs, least_samples=1, is_default=False, cacheable=cacheable)
    encoder = function_encoder(f"metric {key}", partial(_score_bytes, key, function))
    encoder = replace(encoder, variant=about.version, cacheable=True) if cacheable else encoder
    compute = OfPictures(key, about.kind, encoder)
    return Metric(key, about, compute, ("pictures",), least_samples=1, is_default=False, cacheable=cacheable)


def metric(
    *,
    better: Literal["higher", "lower"] | None,
    question: Question,
    meaning: str,
    blind_spot: str = "Its author states none.",
    label: str = "",
    key: str = "",
    kind: Literal["number", "share"] = "number",
    version: str = "",
) -> Callable[[F], F]:
    """Make a function a metric of the images suite, to be listed under `metrics`.

    A function of `pictures` gets uint8 NHWC batches, and returns a score for each picture. A function of `features`,
    and if it likes of `reference`, gets a row for each sample, and returns a score for each or one for the set.
    Scores are averaged; for a `share` they are true or false. A NaN makes the metric undefined. The function's name
    is the `key`.

    It runs afresh every time, unless it states a `version`. Then its results are kept until the version or the
    function's source changes.
    """

    def decorate(function: F) -> F:
        if not inspect.isfunction(inspect.unwrap(function)):
            raise PlanError(f"a metric is a function, and this is a {type(function).__name__}; call it from one")
        name = (key or function.__name__).lower()
        if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise PlanError(f"'{name}' cannot be a metric's key; give a `key` of letters, digits and underscores")
        try:
            about = About(
                label=label or name.replace("_", " ").capitalize(),
                question=question,
                kind=kind,
                better=better,
                meaning=meaning,
                blind_spot=blind_spot,
                version=f"{version} {_source_digest(function)}".strip(),
                headline=True,
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise PlanError(f"the metric {name}, {first['loc'][0]}: {first['msg']}") from error
        vars(function)["metric"] = _as_metric(function, name, about, cacheable=bool(version))
        return function

    return decorate


@dataclass(frozen=True)
class OwnMetric:
    """A decorated function, as a plan names it."""

    label: str
    metric: Metric

    @classmethod
    def load(cls, code: Code) -> "OwnMetric":
        function = code.load()
        if not isinstance(found := getattr(function, "metric", None), Metric):
            raise InputError(f"{code.label} is not a metric; decorate it with @reportgen.metric(...)")
        if isinstance(code.target, Path):  # The function may call others in its file.
            about = found.about.model_copy(update={"version": f"{found.about.version} {file_digest(code.target)[:12]}"})
            found = _as_metric(function, found.key, about, found.cacheable)
        return cls(code.label, found)

    @classmethod
    def unloaded(cls, code: Code) -> "OwnMetric":
        """Stands for it in a plan that is only looked at."""
        about = About(label=code.name, question="fidelity", kind="number", better="higher", meaning="", blind_spot="")
        return cls(code.label, Metric(code.name.lower(), about, lambda _: Undefined("its code was not loaded")))


def picture_encoders(metrics: Sequence[Metric]) -> list[Encoder]:
    """What must see every picture, beside the section's encoders."""
    return [found.compute.encoder for found in metrics if isinstance(found.compute, OfPictures)]
