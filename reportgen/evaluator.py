"""Evaluating a model while it trains."""

import math
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from reportgen.api import Encoders, Gates, ImageSetLike, Metrics, PathLike, checked_plan, given_keys, split_keys
from reportgen.core.distributed import callers_team
from reportgen.core.errors import InputError
from reportgen.core.params import name_of
from reportgen.core.results import Results
from reportgen.core.warning import ReportgenWarning, warn_of_section
from reportgen.inputs.batches import BatchReader
from reportgen.inputs.pictures import whole_pictures_only
from reportgen.inputs.samples import ImageSet
from reportgen.inputs.sources import unchanged
from reportgen.measuring import blank_section
from reportgen.networks.devices import resolve_device
from reportgen.networks.preprocessing import Protocol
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
        placeholder = RecordedSource(Recording(0), ImageSet("the samples", ().__iter__, 0))
        plan = checked_plan(*split_keys("images", [placeholder], keys), allow_code=True)
        self._settings = settings = cast(Settings, plan.sections[0])
        # The sources are handed on as they are, since an iterator can be read only once.
        self._keys = keys | {role: getattr(settings, role) for role in ("reference", "training", "holdout")}
        self._device, self._seed = resolve_device(plan.device), plan.seeds[0]
        with cache_scope(settings), unchanged(settings.real_sets()), whole_pictures_only():
            inputs = open_inputs(settings, plan.seeds, self._device)
            self._views = [RealSets(settings, inputs, encoder, self._device, self._seed) for encoder in inputs.encoders]
        wanted, named = settings.wanted_metrics(), settings.named_metrics()
        self._metrics = [metrics_for(encoder, inputs.encoders, wanted, named) for encoder in inputs.encoders]
        self._encoders = [
            *filter(None, inputs.encoders),
            *picture_encoders(wanted),
            *([OUTLINES] if settings.training else []),
        ]
        real_images = [
            given.images for given in (inputs.reference, inputs.training, inputs.holdout) if given and given.images
        ]
        self._reader = BatchReader(settings.reading, real_images)
        self._recording = Recording(self._seed)
        self._candidates: dict[str, dict[str, Any]] = {}

    def update(self, batch: Any, labels: Any = None, prompts: Sequence[str] | None = None) -> None:
        """Encode a batch: a tensor on any device or an array, NCHW or NHWC, or a list of pictures."""
        with whole_pictures_only():
            self._recording.add(self._reader.samples(batch, labels, prompts), self._encoders, self._device)

    def reset(self) -> None:
        """Drop the batches given since the last `compute`."""
        self._recording = Recording(self._seed)

    def compute(self, name: str | None = None, *, all_ranks: bool = False, **params: float | str) -> dict[str, float]:
        """The metrics of the batches since the last call, by key; for a further encoder, by `key[encoder]`.

        `params`, such as `step=1000`, name the candidate and place it in the report's sweep. The same name again adds
        a draw. With `all_ranks`, every process of the default group must call this, and each gets the pooled result.
        """
        recording = self._pooled() if all_ranks else self._recording
        if not recording.entries:
            raise InputError("there is nothing to compute; call update first")
        name = name or name_of(self._plain(params)) or f"candidate {len(self._candidates) + 1}"
        source = RecordedSource(recording, self._reader.described(name, len(recording.entries)))
        values = self._values(name, GivenSet.open(source))
        recording.move_to_disk()
        self._candidates.setdefault(
            name, {"name": name, "origin": "generated", "params": self._plain(params), "path": []}
        )["path"].append(source)
        self.reset()
        return values

    @staticmethod
    def _plain(params: Mapping[str, Any]) -> dict[str, Any]:
        """A training loop's step is often a tensor."""
        return {key: value.item() if hasattr(value, "item") else value for key, value in params.items()}

    def _pooled(self) -> Recording:
        pooled = Recording(self._seed)
        for part in callers_team().exchange(self._recording):
            pooled.extend(part)
        return pooled

    def _values(self, name: str, given: GivenSet) -> dict[str, float]:
        with tempfile.TemporaryDirectory(prefix="reportgen-") as scratch:
            recorder = Recorder(blank_section(self._settings, self._device), Path(scratch), [self._seed], None)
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
            if found.metric in named or (not lists_metrics and found.value is not None):
                key = f"{found.metric}[{found.encoder}]" if found.metric in values else found.metric
                values[key] = math.nan if found.value is None else found.value
                if found.value is None:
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
        return run_plan(plan, site=site, save=out is not None)
