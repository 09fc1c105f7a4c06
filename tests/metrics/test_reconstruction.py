import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from reportgen.metrics.reconstruction import UNIFORM_WINDOW, psnr, ssim

WANG = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False}


def pairs(shape, level=128, contrast=60, noise=10, seed=0):
    rng = np.random.default_rng(seed)
    first = rng.normal(level, contrast, shape).clip(0, 255).astype(np.uint8)
    return first, rng.normal(first, noise).clip(0, 255).astype(np.uint8)


@given(
    st.tuples(st.integers(1, 3), st.integers(11, 80), st.integers(11, 300), st.sampled_from([1, 3])),
    st.sampled_from([1, 128, 253]),
    st.sampled_from([0, 2, 60]),
    st.sampled_from([1, 10, 200]),
)
def test_values_are_those_of_scikit_image(shape, level, contrast, noise):
    first, second = pairs(shape, level, contrast, noise)
    both = list(zip(first, second, strict=True))
    assert psnr(first, second) == pytest.approx([peak_signal_noise_ratio(*pair) for pair in both], abs=1e-4)
    for options, found in ((WANG, ssim(first, second)), ({}, ssim(first, second, UNIFORM_WINDOW))):
        assert found == pytest.approx([structural_similarity(*p, channel_axis=2, **options) for p in both], abs=5e-5)


def test_values_are_those_of_torchmetrics():
    import torch
    from torchmetrics.functional import image

    first, second = pairs((30, 32, 45, 3))
    tensors = [torch.from_numpy(batch).permute(0, 3, 1, 2) / 255 for batch in (first, second)]
    theirs = image.structural_similarity_index_measure(*tensors, data_range=1.0, reduction="none")
    assert ssim(first, second, padded=True) == pytest.approx(theirs.numpy(), abs=1e-5)
    theirs = image.peak_signal_noise_ratio(*tensors, data_range=1.0, reduction="none", dim=(1, 2, 3))
    assert psnr(first, second) == pytest.approx(theirs.numpy(), abs=1e-4)


def test_equal_pictures_score_a_number_that_no_other_pair_passes():
    first, _ = pairs((1, 200, 200, 3))
    nearly = first.copy()
    nearly[0, -1, -1, -1] ^= 1
    assert psnr(first, first) == psnr(first, nearly) == pytest.approx(10 * np.log10(255**2 * first.size))
    assert psnr(first, first, least_error=1 / 12) == pytest.approx(58.92, abs=0.01)
    assert ssim(first, first) == 1


def test_pictures_that_cannot_be_compared_are_refused():
    with pytest.raises(ValueError, match="at least 11×11"):
        ssim(*pairs((1, 10, 40, 3)))
    with pytest.raises(ValueError, match="one shape"):
        psnr(pairs((1, 12, 12, 3))[0], pairs((1, 12, 12, 1))[0])
