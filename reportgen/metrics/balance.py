"""How evenly counts are spread over categories."""

import numpy as np

SIMULATIONS = 9999
_SIMULATED_CELLS = 2_000_000


def normalised_entropy(counts: np.ndarray) -> float:
    """The entropy of the shares, over its largest possible value. It needs two categories and one count."""
    from scipy.special import entr

    return min(float(entr(counts / counts.sum()).sum() / np.log(len(counts))), 1.0)


def _pearson(tables: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return ((tables - expected) ** 2 / expected).sum(axis=(-2, -1))


def shares_p_value(counts: np.ndarray, shares: np.ndarray, seed: int = 0, simulate_below: float = 20) -> float:
    """Pearson's test of each row of counts against the shares, with the statistic summed over the rows.

    Where expected counts are small the chi-squared law is a poor guide, so the null hypothesis is simulated.
    """
    from scipy.special import chdtrc

    totals = counts.sum(axis=1)
    counts, totals = counts[totals > 0], totals[totals > 0]
    expected = totals[:, None] * shares
    observed = _pearson(counts, expected)
    if expected.min() >= simulate_below:
        return float(chdtrc(len(counts) * (len(shares) - 1), observed))
    random = np.random.default_rng(seed)
    step = max(1, _SIMULATED_CELLS // counts.size)
    as_extreme = 0
    for start in range(0, SIMULATIONS, step):
        tables = random.multinomial(totals, shares, size=(min(step, SIMULATIONS - start), len(totals)))
        as_extreme += int((_pearson(tables, expected) >= observed * (1 - 1e-12)).sum())
    return (as_extreme + 1) / (SIMULATIONS + 1)
