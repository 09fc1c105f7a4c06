"""Asking the two digit classifiers about the results."""

from collections.abc import Sequence

from reportgen.suites.synthesis.digit_networks import Role, digit_network, probability_of_eight
from reportgen.suites.synthesis.runs import Run
from reportgen.suites.synthesis.targets import Target, is_grey

_ROLES: dict[str, Role] = {"target_probability": "classifier", "judge_probability": "judge"}


class Classifiers:
    """They are trained only if some target is grey, and so may be a digit."""

    def __init__(self, targets: Sequence[Target], seed: int) -> None:
        grey = [target for target in targets if is_grey(target.pixels)]
        self.networks = {key: digit_network(role, seed) for key, role in _ROLES.items() if grey}
        self.eights = {
            target for target in grey if probability_of_eight(self.networks["target_probability"], target.pixels) > 0.5
        }

    def probability(self, key: str, run: Run) -> float | None:
        """That the result is an 8. None where the target is not one."""
        return probability_of_eight(self.networks[key], run.picture) if run.job.target in self.eights else None
