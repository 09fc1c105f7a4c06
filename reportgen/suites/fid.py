"""FID, which two suites measure."""

from reportgen.core.results import About
from reportgen.metrics import Gaussian, frechet_distance
from reportgen.metrics.jackknife import fid_jackknife
from reportgen.metrics.rows import Rows
from reportgen.suites.metric import Score

_LEAST_FOR_INTERVAL = 50

FID = About(
    label="FID",
    question="fidelity",
    kind="number",
    better="lower",
    bounds=(0, None),
    headline=True,
    meaning="The Fréchet distance between two Gaussians, one fitted to the reference's features and one to the "
    "candidate's. It rises both when samples look wrong and when they lack variety.",
    formula=r"\|\mu_r-\mu_g\|^2+\operatorname{tr}\left(\Sigma_r+\Sigma_g-2(\Sigma_r\Sigma_g)^{1/2}\right)",
    blind_spot="It is too high at small n, by an amount that differs between models. It sees only means and "
    "covariances, cannot say which of the two faults it found, and rewards a copy of the training set.",
    source="Heusel et al., 2017",
)


def fid_score(reference: Gaussian, fitted: Gaussian, samples: Rows | None) -> Score:
    """With its standard error and each sample's contribution, where there are enough samples behind `fitted`."""
    n = 0 if samples is None else samples.shape[0]
    if samples is None or n < _LEAST_FOR_INTERVAL:
        return Score(frechet_distance(reference, fitted), n)
    found = fid_jackknife(reference, samples, fitted)
    column = {"contribution to FID": [float(f"{value:.4g}") for value in found.contributions]}
    return Score(found.value, n, standard_error=found.standard_error, per_sample=column)
