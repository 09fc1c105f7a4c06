"""Collecting the evidence of how well samples rebuild their reference pictures."""

import numpy as np

from reportgen.inputs.thumbnails import contact_sheet, shrunk
from reportgen.networks.lpips import NOT_INSTALLED
from reportgen.suites.images.context import Context
from reportgen.suites.images.paired.checks import check_pairs
from reportgen.suites.images.paired.evidence import GAIN, PairEvidence, Reconstructions, WorstPair
from reportgen.suites.images.paired.streams import in_order
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.recorder import Recorder

_WORST, _SIDE = 5, 160


class PairCollector:
    def __init__(self, real: RealSets, recorder: Recorder) -> None:
        self._paired, self._recorder, self._evidence = real.paired, recorder, PairEvidence()
        if not real.paired:
            return
        check_pairs(real.paired, recorder)
        if any(metric.key == "lpips" for metric in real.settings.wanted_metrics()):
            for weights in real.paired.lpips_weights or ():
                recorder.weights(weights)
            if not real.paired.lpips_weights:
                recorder.caution(f"LPIPS is not measured, since {NOT_INSTALLED}")

    def add(self, name: str, index: int, context: Context) -> None:
        """A candidate's first draw, once its metrics are recorded. `index` goes in the names of its files."""
        if not context.pair_values:
            return
        key, values = next(iter(context.pair_values.items()))
        known = np.flatnonzero(~np.isnan(values))
        sign = -1 if self._recorder.section.metrics[key].better == "lower" else 1
        worst = known[np.argsort(sign * values[known], kind="stable")[:_WORST]].tolist()
        self._evidence.candidates[name] = Reconstructions(
            index=index,
            rule=context.paired.join(context.samples.given).rule,
            count=len(known),
            metrics=list(context.pair_values),
            quantiles=np.quantile(values[known], (0.05, 0.5, 0.95)).tolist(),
            worst=self._show(index, context, worst),
        )

    def _show(self, index: int, context: Context, columns: list[int]) -> list[WorstPair]:
        """A difference traces its source's edges, so it is as private as the two pictures."""
        paired, given = context.paired, context.samples.given
        assert given.images and paired.reference.given.images
        positions = [paired.chosen[column] for column in columns]
        originals = in_order(paired.reference.given.images, positions)
        samples = in_order(given.images, paired.join(given).partner[positions].tolist())
        pairs, shown = [], []
        for column, original, sample in zip(columns, originals, samples, strict=True):
            real, made = original.read().rgb, sample.read().rgb
            gaps = (np.maximum(real, made) - np.minimum(real, made)).max(axis=2)
            shown.append([shrunk(pixels, _SIDE) for pixels in (real, made, np.minimum(gaps, 255 // GAIN) * GAIN)])
            pairs.append(
                WorstPair(
                    sample=sample.name,
                    reference=original.name,
                    scores={key: own[column] for key, own in context.pair_values.items() if not np.isnan(own[column])},
                    mean_difference=made.mean() - real.mean(),
                    largest_difference=int(gaps.max()),
                )
            )
        sheet = contact_sheet([tile for row in zip(*shown, strict=True) for tile in row], len(shown), _SIDE)
        self._recorder.picture(f"rebuilt-{index}.png", sheet, of=None)
        return pairs

    def finish(self) -> PairEvidence | None:
        return self._evidence if self._paired else None
