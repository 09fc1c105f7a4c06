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


def _scores(key: str, returned: Any, count: int | None) -> np.ndarray:
    """One finite number for each of `count` samples, or with None a single one."""
    try:
        scores = as_array(returned).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the metric {key} returned {type(returned).__name__}, not numbers") from error
    if scores.size != (count or 1):
        raise InputError(f"the metric {key} returned shape {scores.shape} for {count} samples; give a score for each")
    if not np.isfinite(scores).all():
        raise InputError(f"the metric {key} returned NaN or infinite values")
    return scores.ravel()


def _mean(key: str, scores: np.ndarray, kind: str, context: Context) -> Result:
    samples, n = context.samples, len(scores)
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
        return _mean(self.key, encoded.features[:][:, 0].astype(np.float64), self.kind, context)


def _of_features(key: str, kind: str, function: Callable[..., Any], with_reference: bool, context: Context) -> Result:
    if with_reference and (lacking := context.lacks_reference(1)):
        return lacking
    # Copies, since other metrics go on to use the same rows.
    reference = {"reference": np.array(context.reference.features[:])} if with_reference else {}
    returned = function(features=np.array(context.samples.features[:]), **reference)
    if np.ndim(returned) == 0:
        return context.whole_set(_scores(key, returned, None)[0], with_reference=with_reference)
    return _mean(key, _scores(key, returned, len(context.samples)), kind, context)


def _as_metric(function: Callable[..., Any], key: str, about: About, cacheable: bool) -> Metric:
    names = inspect.signature(function).parameters
    if "features" in names:
        needs = ("features", "reference") if "reference" in names else ("features",)
        compute: Any = partial(_of_features, key, about.kind, function, "reference" in names)
        return Metric(key, about, compute, needs, least_samples=1, is_default=False, cacheable=cacheable)
    encoder = function_encoder(f"metric {key}", lambda batch: _scores(key, function(batch), len(batch)))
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
    Scores are averaged; for a `share` they are true or false. The function's name is the `key`.

    It runs afresh every time, unless it states a `version`. Then its results are kept until the version or the
    function's source changes.
    """

    def decorate(function: F) -> F:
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
