"""Candidates from a pattern, from lists in a generator and by hand."""

import json
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.core.errors import PlanError
from reportgen.plan import build_plan
from tests.support import pictures, saved, write_folder, write_tiny_pipeline


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def candidates(*written, **keys):
    touch("real.npz")
    section = {"reference": "real.npz", "candidates": list(written), **keys}
    return build_plan({"images": section}, Path.cwd(), allow_code="unloaded").sections[0].candidates


def write_checkpoints(*steps):
    Path("ckpt").mkdir(exist_ok=True)
    np.savez("real.npz", pictures(120, 0))
    for step in steps:
        np.savez(f"ckpt/step-{step}.npz", pictures(40, step + 1, brightness=50 // (1 + step // 20)))


@pytest.mark.parametrize(
    ("pattern", "files", "params"),
    [
        ("s-{step}.npz", ["s-100.npz", "s-0020.npz", "s-0.npz", "s-3.txt"], [(0,), (20,), (100,)]),
        ("s-{step:06d}.npz", ["s-000010.npz", "s-000002.npz"], [(2,), (10,)]),
        ("{cfg}.npz", ["7.5.npz", "10.npz", "1e-4.npz", "-1.npz"], [(-1,), (0.0001,), (7.5,), (10,)]),
        ("s-{step}.npz", ["s-final.npz", "s-10k.npz", "s-2k.npz", "s-5.npz"], [(5,), ("2k",), ("10k",), ("final",)]),
        ("c{cfg}.npz", ["c1_5.npz"], [("1_5",)]),
        ("{step}-{lr}.npz", ["100-1e-4.npz", "20-0.1.npz"], [(20, 0.1), (100, 0.0001)]),
        ("{model}-{step}.npz", ["my-net-10.npz", "my-net-9.npz"], [("my-net", 9), ("my-net", 10)]),
        ("{run}/e{epoch}", ["a/e2/x.png", "a/e10/x.png", "a/e10.log"], [("a", 2), ("a", 10)]),
        ("e{epoch}/e{epoch}.npz", ["e1/e1.npz", "e1/e2.npz"], [(1,)]),
        ("out/{step}_*.png", ["out/10_a.png", "out/10_b.png", "out/2_a.png"], [(2,), (10,)]),
        ("e{epoch}/*_fake.png", ["e1/a_fake.png", "e2/a_real.png"], [(1,)]),
        ("ru*{step}.npz", ["run100.npz"], [(100,)]),
        ("**/s{step}.npz", ["a/b/s1.npz", "s2.npz"], [(1,), (2,)]),
        ("run[1]/{old}/s{step}.npz", ["run[1]/{old}/s1.npz", "run1/{old}/s2.npz"], [(1,)]),
        ("s[a]{{x}}(+){step}.npz", ["s[a]{x}(+)1.npz"], [(1,)]),
        ("s{step}.npz::fake", ["s1.npz", ".s2.npz"], [(1,)]),
        ("{model}.npz", ["a.npz"], [("a",)]),
    ],
)
def test_a_pattern_gives_candidates_in_the_order_of_their_values(pattern, files, params):
    touch(*files)
    found = candidates({"sweep": pattern})
    assert [tuple(candidate.params.values()) for candidate in found] == params
    assert all(source.exists() for candidate in found for source in candidate.path)


def test_a_field_may_be_in_the_key_or_count_draws():
    np.savez("all.npz", step10=[0], step2=[0], labels=[0])
    assert [c.path[0].label for c in candidates(sweep="all.npz::step{step}")] == ["all.npz::step2", "all.npz::step10"]
    touch("s1-d10.npz", "s1-d2.npz", "s2-d2.npz")
    found = candidates(sweep="s{step}-d{draw}.npz")
    assert {c.name: [source.label for source in c.path] for c in found} == {
        "step=1": ["s1-d2.npz", "s1-d10.npz"],
        "step=2": ["s2-d2.npz"],
    }


def test_names():
    touch("runs/ema/s1.npz", "runs/raw/s1.npz")
    ema, raw = "runs/ema/s{step}.npz", "runs/raw/s{step}.npz"
    assert [c.name for c in candidates(sweep=[ema, raw])] == ["ema, step=1", "raw, step=1"]
    named = candidates({"sweep": ema, "name": "big"}, {"sweep": raw, "name": "raw-{step}"})
    assert [(c.name, c.series) for c in named] == [("big, step=1", "big"), ("raw-1", "raw")]
    assert candidates({"sweep": ema, "params": {"cfg": "2"}})[0].name == "cfg=2, step=1"
    sections = [{"reference": "real.npz", "sweep": pattern} for pattern in (ema, raw)]
    first, second = build_plan({"images": sections}, Path.cwd()).sections
    assert first.candidates[0].name != second.candidates[0].name


def test_params_by_hand_sort_and_other_candidates_keep_their_places():
    touch("a.npz", "b.npz", "c.npz", "d.npz")
    found = candidates(
        "d.npz", {"path": "a.npz", "params": {"n": "100"}}, "c.npz", {"path": "b.npz", "params": {"n": 20}}
    )
    assert [candidate.name for candidate in found] == ["d", "b", "c", "a"]
    assert not {"params", "series", "sweep", "matched_by"} & {*found[0].model_dump()}


def test_lists_in_a_generator_multiply():
    found = candidates({"generator": {"model": "a/b", "count": 2, "Scheduler": ["DDPM", "ddim"], "steps": ["10", 4]}})
    assert [(c.generator.scheduler, c.generator.steps) for c in found] == [
        ("ddim", 4),
        ("ddim", 10),
        ("ddpm", 4),
        ("ddpm", 10),
    ]
    assert (found[0].name, found[0].params) == ("scheduler=ddim, steps=4", {"scheduler": "ddim", "steps": 4})


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"sweep": "ckpt/step-{step}.npy"}, "matches nothing; 'ckpt' holds step-01.npz, step-1.npz"),
        ({"sweep": "ckpt/step-1.npz"}, "has no field"),
        ({"sweep": "ckpt/{a}{b}.npz"}, "nothing between them"),
        ({"sweep": "ckpt/step-{step}.npz"}, "both have step=1"),
        ({"sweep": "ckpt/step-0{step}.npz", "path": "ckpt"}, "not both"),
        ({"sweep": "ckpt/step-0{step}.npz", "params": {"step": 1}}, "'step' is swept"),
        ({"sweep": {"step": None}}, "in quotes"),
        ({"sweep": "re{x}.npz"}, "only the real sets"),
        ({"sweep": "ckpt/step-{step}1.npz", "orign": "real"}, "^images.candidates.orign: unknown key"),
        ({"generator": {"model": "a/b", "count": 0, "steps": [1, 2]}}, "^images.candidates.generator.count"),
        ({"generator": {"model": "a/b", "count": 2, "steps": [1, 1]}}, "each once"),
        ({"generator": {"model": "a/b", "count": 2, "steps": [*range(1, 502)]}}, "501 candidates"),
        ({"generator": {"python": len, "count": 2, "steps": [1, 2]}}, "is not given 'steps'"),
    ],
)
def test_a_bad_sweep_gets_one_message(written, message):
    touch("ckpt/step-1.npz", "ckpt/step-01.npz")
    with pytest.raises(PlanError, match=message):
        candidates(written)


def test_a_sweep_from_the_command_line_verifies_and_runs_again_as_it_was(cli):
    write_checkpoints(0, 100, 1000, 20)
    names = ["step=0", "step=20", "step=100", "step=1000"]
    done = cli("images", "real.npz", "--sweep", "ckpt/step-{step}.npz", "--encoder", "pixels", "--no-site")
    assert done.exit_code == 0, done.output
    assert next(line for line in done.stdout.splitlines() if "metric" in line).split()[2:] == names
    assert saved()["sections"][0]["candidates"][1]["params"] == {"step": 20}
    write_checkpoints(2000)
    assert cli("verify", "report", "--recompute").exit_code == 0
    assert cli("run", "report", "--out", "again", "--no-site").exit_code == 0
    assert saved("again")["plan"] == saved()["plan"]
    assert cli("images", "real.npz").exit_code == 2


def test_a_sweep_from_python_names_no_absolute_path():
    for step in (10, 2):
        write_folder(f"e{step}", pictures(8, step))
    pattern, keys = Path("e{epoch}").absolute(), {"encoders": "pixels", "metrics": "fid", "out": None}
    for results in (
        reportgen.images(pictures(8), {"sweep": pattern}, **keys),
        reportgen.images(pictures(8), sweep=pattern, **keys),
    ):
        assert [candidate.params for candidate in results.sections[0].candidates] == [{"epoch": 2}, {"epoch": 10}]
        assert str(Path.cwd()) not in json.dumps(results.plan)


def test_a_lock_declares_the_pattern_before_it_has_matches(cli):
    write_checkpoints()
    plan = "images:\n  reference: real.npz\n  encoders: pixels\n  metrics: fid\n  candidates:\n"
    Path("reportgen.yml").write_text(plan + "    - sweep: ckpt/step-{step}.npz\n      params: {cfg: 2}\n")
    assert cli("freeze").exit_code == 0
    write_checkpoints(0, 20)
    assert "as declared" in cli("run", "--no-site").output
    Path("reportgen.yml").write_text(plan + "    - sweep: ckpt/step-2{step}.npz\n      params: {cfg: 2}\n")
    assert "Changed since the lock" in cli("run", "--no-site").output


def test_each_candidate_of_a_generator_is_sampled_with_its_own_setting():
    write_tiny_pipeline()
    generator = {"folder": "tiny", "scheduler": "ddim", "count": 4}
    both = [{"generator": generator | {"steps": [2, 1]}}, {"name": "alone", "generator": generator | {"steps": 2}}]
    results = reportgen.images(pictures(8), both, encoders="pixels", metrics="fid", out=None)
    assert results.value("steps=1", "fid") != results.value("steps=2", "fid") == results.value("alone", "fid")
