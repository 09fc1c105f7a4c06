"""Good manners: threads, disk space, and no waiting for what is known to be out of reach."""

import os
import socket
import sqlite3
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from threadpoolctl import threadpool_info, threadpool_limits

import reportgen
from reportgen.core import eviction, parallel
from reportgen.core.cache import cache_folder, clear_cache, load_arrays, save_arrays, stored_bytes, without_cache
from reportgen.core.cpu_quota import cpu_quota
from reportgen.core.eviction import LIMITED_KINDS, trim_cache, using_cache
from reportgen.inputs.image_sets import open_images
from reportgen.inputs.sources import Source
from reportgen.networks import devices, unreachable
from reportgen.networks.encoders import load_encoder
from reportgen.networks.extraction import embed
from reportgen.networks.feature_cache import feature_cache
from reportgen.networks.weights import WeightsUnavailableError, hub_file, url_file
from tests.support import pictures

ENCODER = "e" * 32


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/jobs/7", {"jobs/7/cpu.max": "max 100000", "jobs/cpu.max": "400000 100000"}, 4),
        ("4:cpu,cpuacct:/box\n0::/", {"cpu/cpu.cfs_quota_us": "30000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_the_quota_is_read_from_either_version_of_cgroups(tmp_path, groups, files, expected):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{k}": v for k, v in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(tmp_path) == expected


def test_every_pool_follows_the_quota_during_a_run_only(monkeypatch):
    monkeypatch.setattr(parallel, "_visible_cores", lambda: 64)
    monkeypatch.setattr(parallel, "cpu_quota", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS")
    seen = set()

    def encoder(batch):
        blas = (pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        seen.add((parallel.cores(), max(blas), os.environ["OMP_NUM_THREADS"]))
        return batch.mean(axis=(1, 2))

    with threadpool_limits(5, "blas"):
        reportgen.images(pictures(9), pictures(9, 1), encoders=encoder, metrics="fid", out=None)
        assert max(pool["num_threads"] for pool in threadpool_info()) == 5
    assert seen == {(2, 2, "2")} and "OMP_NUM_THREADS" not in os.environ


def store_features(name):
    time.sleep(0.02)
    with feature_cache(ENCODER) as cache:
        for row in range(50):
            cache.put(f"{name}{row}", [np.zeros(5000, np.float32)])


def has_features(name):
    time.sleep(0.02)
    with feature_cache(ENCODER) as cache:
        return all(cache.get(f"{name}{row}") for row in range(50))


def size():
    return sum(map(stored_bytes, LIMITED_KINDS))


def test_what_was_used_longest_ago_goes_first_be_it_a_file_or_a_sets_features(empty_cache):
    for name in "ab":
        store_features(name)
        time.sleep(0.02)
        save_arrays(name, {"x": np.zeros(125_000)})
    store_features("c")
    assert has_features("a") and load_arrays("a")
    (by_hand := cache_folder("weights") / f"{ENCODER}.pth").write_bytes(bytes(10**6))
    (theirs := cache_folder("samples") / "notes.txt").write_text("mine")
    trim_cache(3_300_000)
    assert size() < 3_300_000
    assert [has_features(name) for name in "abc"] == [True, False, True]
    assert load_arrays("a") and not load_arrays("b")
    trim_cache(0)
    assert size() == 4 and by_hand.exists() and theirs.exists()


def test_features_from_before_uses_were_noted_go_first(empty_cache):
    store_features("old")
    with closing(sqlite3.connect(cache_folder("features") / f"{ENCODER}.sqlite", isolation_level=None)) as database:
        database.executescript("DROP TABLE uses; PRAGMA auto_vacuum = NONE; VACUUM")
    store_features("new")
    trim_cache(1_500_000)
    assert size() < 1_500_000 and has_features("new") and not has_features("old")


def test_a_run_keeps_what_it_uses_until_it_ends(empty_cache, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE_LIMIT", "1 kB")
    store_features("earlier")
    time.sleep(0.02)
    with using_cache():
        store_features("mine")
        assert reportgen.images(pictures(9), pictures(9, 1), encoders="pixels", out=None).value("candidate", "fid")
        assert has_features("mine") and not has_features("earlier")
    assert size() <= 1000


def test_a_killed_runs_leftovers_go_and_the_users_own_locks_stay(empty_cache):
    (left := cache_folder("networks") / f".{ENCODER}.onnx").write_bytes(bytes(2000))
    (theirs := cache_folder("runs") / "poetry.lock").write_text("mine")
    trim_cache(1000)
    assert not left.exists() and theirs.read_text() == "mine"


def test_many_sets_go_in_one_pass_over_their_file(empty_cache, monkeypatch):
    for name in "abcd":
        store_features(name)
    passes, drop = [], eviction._drop_features
    monkeypatch.setattr(eviction, "_drop_features", lambda *given: passes.append(drop(*given)))
    trim_cache(1_500_000)
    assert [has_features(name) for name in "abcd"] == [False, False, False, True] and len(passes) == 1


@pytest.mark.parametrize("delete", [lambda: trim_cache(0), lambda: clear_cache(["features"])])
def test_features_that_another_run_deletes_are_made_again(empty_cache, delete):
    pixels, due = load_encoder("pixels"), [delete]

    def interrupted(batch):
        while due:
            due.pop()()
        return pixels.function(batch)

    images = open_images(Source.of(pictures(9)))
    found = embed(images, "set", replace(pixels, function=interrupted), "cpu").outputs["features"]
    with without_cache():
        assert np.array_equal(found, embed(images, "set", pixels, "cpu").outputs["features"])


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("lots", "write a size"),
        ("1,5GB", "write a size"),
        ("20,000 MB", "write a size"),
        ("20", "lacks a unit"),
        ("1.5", "lacks a unit"),
        (" 1.5 gb", "1.5 GB"),
    ],
)
def test_a_limit_is_read_whole_or_refused(cli, monkeypatch, written, cause):
    monkeypatch.setenv("REPORTGEN_CACHE_LIMIT", written)
    assert cause in cli("cache").output


def test_a_slow_failure_is_not_waited_for_again(empty_cache, monkeypatch, cli):
    monkeypatch.setattr(unreachable, "_LEAST_WAIT_SECONDS", 0.1)
    asked = []

    class Silent(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            time.sleep(0.2)

    with ThreadingHTTPServer(("127.0.0.1", 0), Silent) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/weights.pth"
        for cause in ("closed connection", "cache --clear offline"):
            with pytest.raises(WeightsUnavailableError, match=cause):
                url_file(url, "0000")
        assert len(asked) == 1
        cli("cache", "--clear", "offline")
        with pytest.raises(WeightsUnavailableError):
            url_file(url, "0000")
        assert len(asked) == 2
        server.shutdown()


def test_a_silent_hub_is_waited_for_once_whatever_the_model(empty_cache, monkeypatch):
    monkeypatch.setattr(unreachable, "_LEAST_WAIT_SECONDS", 0.1)
    monkeypatch.setattr(unreachable, "_HUB_PATIENCE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        settings = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_ETAG_TIMEOUT": 0}
        for name, value in (settings | {"HF_HUB_OFFLINE": False}).items():
            monkeypatch.setattr(constants, name, value)
        for model, cause in (("lab/one", "TimeoutError"), ("lab/another", "cache --clear offline")):
            with pytest.raises(WeightsUnavailableError, match=cause):
                hub_file(model)


def test_a_rocm_wheel_is_asked_for_its_gpu(monkeypatch, tmp_path):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    Path("torch/lib").mkdir(parents=True)
    Path("torch/__init__.py").write_text(
        "from types import SimpleNamespace as Names\n"
        "cuda = Names(is_available=lambda: True, device_count=lambda: 1)\n"
        "backends = Names(mps=Names(is_available=lambda: False))\n"
    )
    Path("torch/lib/libamdhip64.so").touch()
    monkeypatch.setattr(devices.ctypes, "CDLL", lambda _: (_ for _ in ()).throw(OSError()))
    try:
        assert devices.resolve_device("auto") == "cuda:0"
    finally:
        sys.modules.pop("torch", None)
