"""Collecting the evidence of how well samples rebuild their reference pictures."""

from reportgen.suites.images.context import Context
from reportgen.suites.images.paired.evidence import PairEvidence
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.recorder import Recorder


class PairCollector:
    def __init__(self, real: RealSets, recorder: Recorder) -> None:
        self._real, self._recorder = real, recorder

    def add(self, name: str, index: int, context: Context) -> None:
        """A candidate's first draw, once its metrics are recorded. `index` goes in the names of its files."""

    def finish(self) -> PairEvidence | None:
        return None
