"""Collecting the evidence of people's judgments. Votes are recorded here, once for each candidate."""

import numpy as np

from reportgen.core.errors import InputError
from reportgen.suites.images.context import Context
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.images.votes.context import Rated
from reportgen.suites.images.votes.estimates import Votes
from reportgen.suites.images.votes.evidence import StudyEvidence, Tally, VoteEvidence
from reportgen.suites.images.votes.files import Study, read_studies
from reportgen.suites.images.votes.key import CALLED_REAL, QUESTIONS, Ask, Shown, StudiedSet, fingerprint
from reportgen.suites.metric import Undefined
from reportgen.suites.recorder import Recorder

_METRICS: dict[Ask, str] = {"real": "fooled", "better": "preferred"}


def _tally(hits: np.ndarray, among: np.ndarray) -> Tally:
    return Tally(hits=int(np.sum(hits & among)), votes=int(among.sum()))


def _rater_shares(votes: Votes, hits: np.ndarray, *parts: np.ndarray) -> list[float]:
    """The mean of the parts' shares, for each rater who saw every part."""
    totals, counts = (np.array([np.bincount(votes.raters, part & kept) for part in parts]) for kept in (True, hits))
    has_all = totals.all(axis=0)
    return sorted((counts[:, has_all] / totals[:, has_all]).mean(axis=0).round(4).tolist())


class VoteCollector:
    def __init__(self, real: RealSets, recorder: Recorder) -> None:
        self._real, self._recorder = real, recorder
        self._studies = read_studies(real.settings.votes)
        self._fingerprints: dict[str, str] = {}

    def add(self, name: str, index: int, context: Context) -> None:
        """A candidate's first draw, which is the one that a study shows."""
        self._fingerprints[name] = fingerprint(context.samples.whole) if self._studies else ""

    def finish(self) -> VoteEvidence | None:
        found = []
        for ask, metric in _METRICS.items():
            if study := self._studies.get(ask):
                found.append(self._record(study))
            if study or metric in self._real.settings.named_metrics():
                reason = f"it needs votes on '{QUESTIONS[ask]}'; `reportgen study --ask {ask}` makes the page"
                for name in (name for name in self._fingerprints if not (study and name in found[-1].tallies)):
                    self._recorder.record(name, metric, Undefined("it was not in the study" if study else reason))
        return VoteEvidence(studies=found) if found else None

    def _names(self, study: Study) -> list[str]:
        """What this run calls each candidate of the study. They are known by their pictures."""

        def refusal(studied: StudiedSet) -> InputError:
            first, more = next(iter(study.files)), len(study.files) - 1
            files = f"{first} and {more:,} more of its study hold" if more else f"{first} holds"
            if studied.is_reference or studied.name in self._fingerprints:
                cause = f"those of {studied.name} are not the ones that the study was made from"
            else:
                cause = f"the study showed {studied.name}, which is no candidate here"
            return InputError(f"{files} votes for other pictures: {cause}")

        names, free, reference = [], dict(self._fingerprints), self._real.reference
        for studied in study.key.sets:
            if studied.is_reference:
                if not reference or fingerprint(reference.whole) != studied.fingerprint:
                    raise refusal(studied)
                continue
            if not (equal := [name for name, own in free.items() if own == studied.fingerprint]):
                raise refusal(studied)
            names.append(studied.name if studied.name in equal else equal[0])
            del free[names[-1]]
        return names

    def _record(self, study: Study) -> StudyEvidence:
        key, names = study.key, self._names(study)
        files = sorted(study.files.values(), key=lambda file: file.rater)
        raters, trials, answers = np.array([(n, *vote) for n, file in enumerate(files) for vote in file.votes]).T
        # Of a pair, the chosen picture comes first.
        shown = [key.trials[trial][:: -1 if answer else 1] for trial, answer in zip(trials, answers, strict=True)]
        sets, others = np.array([(own[0].owner, own[-1].owner) for own in shown]).T
        votes = Votes(raters, trials, sets, others, answers == CALLED_REAL)
        metric = self._real.settings.catalog[_METRICS[key.ask]]
        found = StudyEvidence(
            ask=key.ask,
            metric=metric.key,
            raters=len(files),
            votes=len(trials),
            trials=len(set(trials)),
            matched_by=key.matched_by,
            tallies={},
            wins={},
            by_rater={},
        )
        for own, name in enumerate(names):
            self._recorder.measure(name, [metric], Rated(votes, own, len(key.sets)))
            if key.ask == "real":
                real = sets == len(names)
                found.tallies[name], found.reference = (_tally(votes.called_real, s) for s in (sets == own, real))
                found.by_rater[name] = _rater_shares(votes, votes.called_real != real, sets == own, real)
            else:
                won, met = sets == own, (sets == own) | (others == own)
                found.tallies[name], found.by_rater[name] = _tally(won, met), _rater_shares(votes, won, met)
                rivals = {rival: met & ((sets == n) | (others == n)) for n, rival in enumerate(names) if n != own}
                found.wins[name] = {rival: _tally(won, among) for rival, among in rivals.items()}
        self._save_table(found, votes, shown, [*names, "the reference"])
        if len(files) == 1:
            self._recorder.caution(f"{metric.about.label} rests on one rater, and says nothing of other people.")
        return found

    def _save_table(self, found: StudyEvidence, votes: Votes, shown: list[list[Shown]], names: list[str]) -> None:
        columns: dict[str, list[object]] = {"rater": (votes.raters + 1).tolist()}
        for side, prefix in enumerate([""] if found.ask == "real" else ["chosen ", "other "]):
            columns[f"{prefix}set"] = [names[own[side].owner] for own in shown]
            columns[f"{prefix}sample"] = [own[side].sample for own in shown]
        if found.ask == "real":
            columns["answer"] = np.where(votes.called_real, "real", "generated").tolist()
        self._recorder.table(f"votes-{found.ask}", f"Every vote on '{QUESTIONS[found.ask]}'", columns)
