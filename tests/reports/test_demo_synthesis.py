import numpy as np
import pytest

from reportgen.core.store import load_results

pytestmark = pytest.mark.xdist_group("demo")


def test_the_classic_recipe_reaches_its_plateau_and_the_siamese_network_draws_an_eight(demo):
    curves = np.load(demo / "data" / "synthesis" / "curves.npz")
    steps, losses = (curves[key][curves["method"] == 1] for key in ("step", "own_loss"))
    before, last = losses[(steps > 8000) & (steps <= 10_000)].mean(), losses[steps > 10_000].mean()
    assert 0.85 * before < last < 0.3
    results = load_results(demo)
    assert results.value("Siamese", "ssim") > 0.8
    assert results.value("Siamese", "judge_probability") > 0.5
