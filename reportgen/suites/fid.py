"""The catalog entry of FID, which two suites measure."""

from reportgen.core.results import About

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
