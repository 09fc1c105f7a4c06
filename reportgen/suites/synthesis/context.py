"""What the metrics are computed from: the runs of one row, each scored as soon as it ends."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reportgen.core.applicable import DOES_NOT_APPLY
from reportgen.suites.metric import Result, Score, Undefined

if TYPE_CHECKING:
    from reportgen.suites.synthesis.classifiers import Classifiers
    from reportgen.suites.synthesis.runs import Job, Run


@dataclass(frozen=True)
class ScoredRun:
    """What is kept of a run. Its picture is not, since there may be 50,000."""

    job: "Job"
    scores: Mapping["MeanOverRuns", float | None]
    seconds: float
    file_name: str


@dataclass(frozen=True)
class Context:
    runs: Sequence[ScoredRun]
    """Those of one draw for a `MeanOverRuns`, and those of all draws for any other metric."""
    steps: int
    left_out: int
    """The targets that could not be read."""

    def draws(self) -> list["Context"]:
        """One for each noise. All lack the same targets, so only the first counts them."""
        by_noise = defaultdict(list)
        for run in self.runs:
            by_noise[run.job.seed, run.job.start].append(run)
        draws = [Context(runs, self.steps, 0 if i else self.left_out) for i, runs in enumerate(by_noise.values())]
        return draws or [self]


@dataclass(frozen=True)
class MeanOverRuns:
    """Computes a metric from a score for each run. The scores are also a column of the table of runs."""

    of_run: Callable[["Run", "Classifiers"], float | None]
    """Gives None where the target is no 8 and the score needs one."""
    is_feature_loss: bool = False
    needs_result: bool = True

    def score(self, run: "Run", classifiers: "Classifiers") -> float | None:
        score = self.of_run(run, classifiers)
        return math.nan if score is not None and self.needs_result and run.diverged else score

    def __call__(self, context: Context) -> Result:
        if not context.runs:
            return Undefined("none of its targets could be read")
        values = [score for run in context.runs if (score := run.scores[self]) is not None]
        if not values:
            return Undefined(f"{DOES_NOT_APPLY}, since none of the targets is a handwritten 8, light on a dark ground")
        if any(map(math.isnan, values)):
            return Undefined("the descent diverged; lower step_size", len(values))
        return Score(statistics.fmean(values), len(values), left_out=context.left_out)
