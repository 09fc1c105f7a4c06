"""Evaluating a model while it trains."""

import math
import random
import sys
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Literal, cast

import numpy as np
from pydantic import ValidationError

from reportgen.api import Encoders, Gates, ImageSetLike, Metrics, PathLike, checked_plan, given_keys, split_keys
from reportgen.core.cache import cache_folder
from reportgen.core.distributed import ALONE, Team, callers_team
from reportgen.core.errors import InputError
from reportgen.core.eviction import using_cache
from reportgen.core.parallel import within_cores
from reportgen.core.params import name_of
from reportgen.core.results import Results
from reportgen.core.warning import ReportgenWarning, warn_of_section
from reportgen.inputs.batches import BatchReader, range_cautions
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.samples import ImageSet, Sample
from reportgen.inputs.sources import unchanged
from reportgen.measuring import blank_section
from reportgen.networks.devices import resolve_device
from reportgen.networks.preprocessing import Protocol
from reportgen.networks.user_encoders import weight_sums
from reportgen.pipeline import run_plan
from reportgen.suites.images.context import Context
from reportgen.suites.images.memorization import OUTLINES
from reportgen.suites.images.opening import cache_scope, open_inputs
from reportgen.suites.images.own_metrics import picture_encoders
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.images.recording import RecordedSource, Recording
from reportgen.suites.images.scoring import metrics_for, score_draw
from reportgen.suites.images.sets import GivenSet
from reportgen.suites.images.settings import Settings
from reportgen.suites.recorder import Recorder
from reportgen.suites.settings import Candidate


@contextmanager
def _apart_from_training() -> Iterator[None]:
    """A loader or a user's function may draw random numbers, or run under the loop's autocast. Neither may show."""
    with within_cores(), ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            for device in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
                stack.enter_context(torch.autocast(device, enabled=False))
        yield


class Evaluator:
    """Takes batches of samples with `update`, and gives their metrics with `compute`.

    The keywords are those of `reportgen.images`. The networks load and the real sets are encoded once, here.
    """

    def __init__(
        self,
        reference: ImageSetLike | None,
        *,
        training: ImageSetLike | None = None,
        holdout: ImageSetLike | None = None,
        encoders: Encoders | None = None,
        weights: PathLike | None = None,
        protocol: Protocol | None = None,
        arithmetic: Literal["auto", "exact", "fast"] | None = None,
        metrics: Metrics | None = None,
        parameters: Mapping[str, Mapping[str, Any]] | None = None,
        pixel_range: tuple[float, float] | None = None,
        class_names: Sequence[str] | Mapping[Any, str] | None = None,
        neighbour_samples: int | None = None,
        least_samples: int | None = None,
        gates: Gates | None = None,
        rank_by: str | None = None,
        device: str | None = None,
        seed: int | None = None,
    ) -> None:
        keys = given_keys(locals(), "self")
        self._placeholder = RecordedSource(Recording(0), ImageSet("the samples", ().__iter__, 0))
        plan = checked_plan(*split_keys("images", [self._placeholder], keys), allow_code=True)
        self._settings = settings = cast(Settings, plan.sections[0])
        # The sources are handed on as they are, since an iterator can be read only once.
        self._keys = keys | {role: getattr(settings, role) for role in ("reference", "training", "holdout")}
        self._device, self._seed = resolve_device(plan.device), plan.seeds[0]
        with (
            using_cache(),
            _apart_from_training(),
            cache_scope(settings),
            unchanged(settings.real_sets()),
            whole_pictures_only(),
        ):
            inputs = open_inputs(settings, plan.seeds, self._device)
            self._views = [RealSets(settings, inputs, encoder, self._device, self._seed) for encoder in inputs.encoders]
        wanted, named = settings.wanted_metrics(), settings.named_metrics()
        self._metrics = [metrics_for(encoder, inputs.encoders, wanted, named) for encoder in inputs.encoders]
        self._encoders = [
            *filter(None, inputs.encoders),
            *picture_encoders(wanted),
            *([OUTLINES] if settings.training else []),
        ]
        for text in range_cautions(inputs.real_images):
            warnings.warn(text, ReportgenWarning, stacklevel=2)
        self._reader = BatchReader(settings.reading, inputs.real_images)
        self._recording = Recording(self._seed)
        self._candidates: dict[str, dict[str, Any]] = {}
        self._weight_sums = [
            (choice.python, weight_sums(choice.python)) for choice in settings.encoders if choice.python
        ]
        self._features_file = tempfile.TemporaryFile(dir=cache_folder("samples"))  # noqa: SIM115
        weakref.finalize(self, self._features_file.close)

    def update(self, batch: Any, labels: Any = None, prompts: Sequence[str] | None = None) -> None:
        """Encode a batch: a tensor on any device or an array, NCHW or NHWC, or a list of pictures."""
        if (isinstance(batch, list) and not batch) or tuple(getattr(batch, "shape", ()))[:1] == (0,):
            return  # A rank's share of the last batch can be empty.
        with whole_pictures_only():
            samples = self._reader.read(batch, labels, prompts)
        self._encode(samples)

    def _encode(self, samples: Sequence[Sample]) -> None:
        if samples:
            with _apart_from_training(), whole_pictures_only():
                self._recording.add(samples, self._encoders, self._device)

    def reset(self) -> None:
        """Drop the batches given since the last `compute`."""
        self._reader.reset()
        self._recording = Recording(self._seed)

    def compute(self, name: str | None = None, *, all_ranks: bool = False, **params: float | str) -> dict[str, float]:
        """The metrics of the batches since the last call, by key; for a further encoder, by `key[encoder]`.

        `params`, such as `step=1000`, name the candidate and place it in the report's sweep. The same name again adds
        a draw. With `all_ranks`, every process of the default group must call this, and each gets the pooled result.
        An undefined metric is NaN; if it was asked for by name, a warning gives the reason.
        """
        name, params = self._checked(name, params)
        try:
            recording = self._finish(callers_team() if all_ranks else ALONE)
        finally:
            self.reset()  # A loop that catches an error must not mix this checkpoint's samples into the next.
        source = RecordedSource(recording, self._reader.described(name, len(recording.entries)))
        with _apart_from_training():
            values = self._values(name, GivenSet.open(source))
        recording.move_to(self._features_file)
        candidate = {"name": name, "origin": "generated", "params": params, "path": []}
        self._candidates.setdefault(name, candidate)["path"].append(source)
        return values

    def _checked(self, name: str | None, params: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """What the report would refuse is refused now, and not when training is over."""
        try:
            plain = Candidate.model_validate({"path": [self._placeholder], "params": params}).params
            if name is None or name == "":
                name = name_of(plain)
            name = str(name) or f"candidate {len(self._candidates) + 1}"
            return Candidate.model_validate({"path": [self._placeholder], "name": name}).name, plain
        except (ValidationError, RuntimeError) as error:  # A tensor of several values has no `item`.
            raise InputError(
                "compute takes a name of up to 200 characters, and params of one number or text"
            ) from error

    def _finish(self, team: Team) -> Recording:
        """Every member's samples. Each refusal here rests on what all members know, so none is left waiting."""
        extremes, ranges = zip(*team.exchange((self._reader.extremes, self._reader.found_ranges)), strict=True)
        self._reader.settle((ends for own in extremes for ends in own), ranges)
        self._encode(self._reader.release())
        parts = [part for part in team.exchange(self._recording) if part.entries]
        if not parts:
            raise InputError("there is nothing to compute; call update first")
        for code, sums in self._weight_sums:
            if not np.allclose(weight_sums(code), sums, rtol=1e-6, atol=0):
                raise InputError(
                    f"the weights of the encoder {code.name} have changed since it encoded the reference; "
                    "give the Evaluator a frozen copy, such as copy.deepcopy(module)"
                )
        if len({frozenset(entry.key for entry in part.entries) for part in parts}) < len(parts):
            text = "several ranks gave the same samples; seed each rank's sampling differently"
            warnings.warn(text, ReportgenWarning, stacklevel=3)
        for part in parts[1:]:
            parts[0].extend(part)
        return parts[0]

    def _values(self, name: str, given: GivenSet) -> dict[str, float]:
        with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
            recorder = Recorder(
                blank_section(self._settings, self._device), Path(scratch), [self._seed], None, is_kept=False
            )
            for real, metrics in zip(self._views, self._metrics, strict=True):
                samples = real.encode(given, None)
                score_draw(name, Context(samples, real), metrics, recorder)
            for entry in samples.unreadable:
                recorder.problem(name, entry.name, entry.problem or "")
            measurements = recorder.finish()
        warn_of_section(recorder.section, stacklevel=4)
        values: dict[str, float] = {}
        named, lists_metrics = self._settings.named_metrics(), self._settings.lists_metrics
        for found in measurements:
            if found.metric in named or not lists_metrics:
                key = f"{found.metric}[{found.encoder}]" if found.metric in values else found.metric
                values[key] = math.nan if found.value is None else found.value
                if found.value is None and found.metric in named:
                    warnings.warn(f"{key} is undefined: {found.reason}", ReportgenWarning, stacklevel=3)
        return values

    def report(
        self,
        out: PathLike | None = "report",
        *,
        title: str | None = None,
        intended_use: str | None = None,
        gates: Gates | None = None,
        baseline: PathLike | None = None,
        human_checks: str | Sequence[str] | None = None,
        show_sources: bool | None = None,
        explain: bool | None = None,
        site: bool = True,
    ) -> Results:
        """Write a report on every `compute` so far. `gates` replace those given at the start. Call it on one rank."""
        keys = self._keys | given_keys(locals(), "self", "site")
        if not self._candidates:
            raise InputError("there is nothing to report; call update and compute first")
        plan = checked_plan(*split_keys("images", list(self._candidates.values()), keys), allow_code=True)
        settings = cast(Settings, plan.sections[0])
        settings.use_real_views(self._views)
        with _apart_from_training():
            return run_plan(plan, site=site, save=out is not None)
