"""Features and statistics as other tools save them, and files that are never read."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

import reportgen
from reportgen import ReportgenError
from tests.inputs.packing import advice_in, pack, refusal
from tests.support import pictures

REAL, MADE = np.random.default_rng(0).normal(size=(2, 60, 8)).astype("f4")
MEAN, COVARIANCE = REAL.mean(axis=0, dtype="f8"), np.cov(REAL.T)


def fid(real, made=MADE, **keys):
    return reportgen.images(real, {"made": made}, metrics="fid", out=None, **keys).value("made", "fid")


@pytest.mark.parametrize(
    "arrays",
    [
        {"anything": REAL, "labels": np.arange(60), "settings": {"n": 60}},
        {"feats": REAL, "logits": MADE},
        {"arr_0": REAL[:, :, None, None]},
        {"pool": REAL[None]},
        {"pool": np.asfortranarray(REAL[:, None])},
        {"mean": MEAN, "cov": COVARIANCE},
        {"mu": MEAN[None], "sigma": COVARIANCE[None]},
    ],
    ids=lambda arrays: " ".join(arrays),
)
def test_any_fitting_key_and_spare_axes(arrays):
    np.savez("saved.npz", **arrays)
    assert fid("saved.npz") == pytest.approx(fid(REAL))


def test_features_by_glob_and_by_key():
    np.save("part-0.npy", REAL[:25, :, None, None])
    np.save("part-1.npy", REAL[25:])
    np.savez("both.npz", real=REAL, fake=MADE)
    with pytest.raises(ReportgenError, match="several matrices") as caught:
        fid("both.npz")
    assert fid("part-*.npy") == fid(*advice_in(str(caught.value))) == fid(REAL)


def test_a_lone_covariance_is_not_taken_for_features():
    np.save("sigma.npy", COVARIANCE)
    np.savez("sigma.npz", matrix=COVARIANCE)
    for path in ("sigma.npy", "sigma.npz"):
        with pytest.raises(ReportgenError, match="covariance matrix, not features"):
            fid(path)


def test_foreign_files_are_named():
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
    for name in ("a.pt", "a.npz"):
        torch.save(torch.zeros(2), name)
        assert "PyTorch file" in refusal(name)
    Path("a.pkl").write_bytes(pickle.dumps([1]))
    assert "a pickle" in refusal("a.pkl")
    for name in ("a.parquet", "a.tar", "a.zip", "a.npy", "a.png"):
        assert "git lfs pull" in refusal(pack({name: pointer}, name + "-clone")), name
    assert "HEIC picture" in refusal(pack({"a.heic": b"\0\0\0\x18ftypheic" + bytes(40)}, "phone"))


def test_stats_writes_an_adm_reference_batch(cli):
    real, made = pictures(30, 1), pictures(30, 2)
    np.savez("all.npz", real=real / 127.5 - 1, made=made)
    options = ("--encoder", "pixels", "--pixel-range=-1,1", "--adm", "--out", "batch.npz")
    assert "30 pictures" in cli("stats", "all.npz::real", *options).output
    with np.load("batch.npz") as batch:
        assert (batch["arr_0"] == real).all() and batch["sigma"].shape == (192, 192)
        np.savez("both.npz", **{**batch, "arr_0": made})
    right = fid(real, made, encoders="pixels")
    assert fid("batch.npz", "both.npz", encoders="pixels") == pytest.approx(right, rel=1e-4)


def test_an_adm_batch_from_inception_has_spatial_statistics(stand_in):
    reportgen.stats(pictures(3), "batch.npz", adm=True, weights=stand_in)
    with np.load("batch.npz") as batch:
        assert [batch[key].shape for key in ("mu", "mu_s", "sigma_s")] == [(2048,), (2023,), (2023, 2023)]
