"""Collecting the evidence of how well samples follow their prompts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.intervals import level_among, wilson_interval
from reportgen.core.names import elided
from reportgen.inputs.descriptions import counted
from reportgen.inputs.thumbnails import contact_sheet
from reportgen.metrics.prompt_scores import TIE, wins
from reportgen.suites.images.context import Columns, Context
from reportgen.suites.images.illustrations import showable
from reportgen.suites.images.prompts.checks import check_following, check_omissions
from reportgen.suites.images.prompts.evidence import (
    CandidatePrompts,
    Example,
    PromptEvidence,
    SideBySide,
    WinRate,
)
from reportgen.suites.images.prompts.scores import PromptScores, prompt_scores
from reportgen.suites.images.real_sets import RealSets
from reportgen.suites.recorder import Recorder

_CANDIDATES, _EXAMPLES, _PICTURES, _SIDE, _LETTERS = 6, 5, 2, 128, 300


@dataclass(frozen=True)
class _Scored:
    index: int
    found: PromptScores
    worst: dict[str, list[np.ndarray]]
    """The pictures of its worst prompts."""


def _example(prompt: str, *sides: PromptScores) -> Example:
    scores = [side.by_prompt[prompt] for side in sides]
    return Example(prompt=elided(prompt, _LETTERS), scores=scores, is_cut=prompt in sides[0].cut)


def win_rate(leader: PromptScores, rival: PromptScores, contenders: int) -> WinRate | None:
    """The leader is chosen from the same scores, so the level allows for every pair that could have been shown."""
    found = wins(leader.by_prompt, rival.by_prompt)
    if not found.prompts:
        return None
    interval = wilson_interval(found.points, found.prompts, level_among(contenders))
    return WinRate(**found._asdict(), rate=found.points / found.prompts, interval=interval)


class PromptCollector:
    def __init__(self, real: RealSets, recorder: Recorder) -> None:
        self._real, self._recorder = real, recorder
        self._scored: dict[str, _Scored] = {}
        self._draws: list[tuple[str, PromptScores]] = []
        self._best_two: dict[str, Context] = {}
        """A context holds a draw's features, so only those that will stand side by side are kept."""
        if real.clip:
            recorder.encoder(real.clip)
            recorder.protocol[f"Encoder {real.clip.name}"] = real.clip.preprocessing.description

    def add_draw(self, name: str, context: Context) -> None:
        """Each one, for the checks."""
        if isinstance(found := prompt_scores(context), PromptScores):
            self._draws.append((name, found))

    def add(self, name: str, index: int, context: Context) -> None:
        """A candidate's first draw, once its metrics are recorded. `index` goes in the names of its files."""
        if not isinstance(found := prompt_scores(context), PromptScores):
            return
        worst = sorted(found.by_prompt, key=found.by_prompt.__getitem__)[:_EXAMPLES]
        self._scored[name] = _Scored(index, found, self._pictures(name, context, found, worst))
        contexts = self._best_two | {name: context}
        self._best_two = {best: contexts[best] for best in self._contenders()[:2]}

    def _ranked(self) -> list[str]:
        return sorted(self._scored, key=lambda name: -self._scored[name].found.scores.mean())

    def _contenders(self) -> list[str]:
        section = self._recorder.section
        return [name for name in self._ranked() if name in section.genuine and name not in section.dropped]

    def _pictures(
        self, name: str, context: Context, found: PromptScores, prompts: Sequence[str]
    ) -> dict[str, list[np.ndarray]]:
        rows = {
            prompt: [row for row, own in zip(found.rows, found.prompts, strict=True) if own == prompt][:_PICTURES]
            for prompt in prompts
        }
        shown = showable(self._recorder, name, context, (row for own in rows.values() for row in own))
        return {prompt: [shown[row] for row in own if row in shown] for prompt, own in rows.items()}

    def _save(self, stem: str, by_prompt: dict[str, list[np.ndarray]]) -> None:
        for number, pictures in enumerate(by_prompt.values(), 1):
            if pictures:
                self._recorder.picture(f"{stem}-{number}.png", contact_sheet(pictures, side=_SIDE), of=pictures)

    def finish(self) -> PromptEvidence | None:
        if not (self._scored and (clip := self._real.clip)):
            return None
        self._save_table()
        self._point_out_faults(clip.text_length)
        ranked, contenders = self._ranked(), self._contenders()
        shown = {*[*dict.fromkeys([*contenders[:2], *ranked])][: _CANDIDATES - 1], ranked[-1]}
        evidence = PromptEvidence(
            encoder=clip.name,
            text_length=clip.text_length,
            count=len(ranked),
            candidates={name: self._show(self._scored[name]) for name in ranked if name in shown},
        )
        for rival in (rival for rival in contenders[1:] if rival in shown):
            if rate := win_rate(self._scored[contenders[0]].found, self._scored[rival].found, len(contenders)):
                evidence.leader, evidence.win_rates[rival] = contenders[0], rate
        if evidence.win_rates.keys() & self._best_two:
            evidence.side_by_side = self._side_by_side()
        return evidence

    def _show(self, scored: _Scored) -> CandidatePrompts:
        found = scored.found
        self._save(f"prompt-{scored.index}", scored.worst)
        return CandidatePrompts(
            index=scored.index,
            score=found.scores.mean(),
            interval=found.interval(found.scores),
            mismatched=found.mismatched.mean() if len(found.mismatched) else None,
            pictures=len(found.rows),
            prompts=len(found.by_prompt),
            cut=len(found.cut),
            worst=[_example(prompt, found) for prompt in scored.worst],
        )

    def _side_by_side(self) -> SideBySide:
        names = list(self._best_two)
        leader, rival = (self._scored[name].found for name in names)
        leads = {p: score - rival.by_prompt[p] for p, score in leader.by_prompt.items() if p in rival.by_prompt}
        ordered = sorted(leads, key=leads.__getitem__, reverse=True)
        # Evenly spaced, so that the examples flatter neither.
        chosen = [ordered[round(at)] for at in np.linspace(0, len(ordered) - 1, min(_EXAMPLES, len(ordered)))]
        for stem, name, found in zip(("leader", "rival"), names, (leader, rival), strict=True):
            self._save(f"prompt-{stem}", self._pictures(name, self._best_two[name], found, chosen))
        widest = max(1, *map(abs, leads.values()))
        counts, edges = np.histogram([lead for lead in leads.values() if abs(lead) >= TIE], 20, (-widest, widest))
        examples = [_example(prompt, leader, rival) for prompt in chosen]
        return SideBySide(rival=names[1], examples=examples, edges=edges.tolist(), counts=counts.tolist())

    def _save_table(self) -> None:
        prompts = sorted({prompt for scored in self._scored.values() for prompt in scored.found.by_prompt})
        cut = {prompt for scored in self._scored.values() for prompt in scored.found.cut}
        scores = {
            f"CLIP score of {name}": [
                round(scored.found.by_prompt[prompt], 3) if prompt in scored.found.by_prompt else None
                for prompt in prompts
            ]
            for name, scored in self._scored.items()
        }
        columns: Columns = {"prompt": prompts, "cut": [prompt in cut for prompt in prompts], **scores}
        self._recorder.table("prompts", "CLIP score for each prompt", columns)

    def _point_out_faults(self, text_length: int) -> None:
        found = [scored.found for scored in self._scored.values()]
        if cut := {prompt for own in found for prompt in own.cut}:
            total = len({prompt for own in found for prompt in own.by_prompt})
            self._recorder.caution(
                f"CLIP reads only the first {text_length} tokens of a prompt, and cut {len(cut):,} of "
                f"{counted(total, 'prompt')}. What comes after that plays no part in the CLIP score."
            )
        contenders = set(self._contenders())
        draws = sorted((draw for draw in self._draws if draw[0] in contenders), key=lambda draw: draw[0])
        check_following(draws, self._recorder)
        check_omissions(draws, self._recorder)
