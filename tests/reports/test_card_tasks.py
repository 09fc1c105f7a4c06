"""The card's task and results, for each thing that a model can be asked to do."""

from pathlib import Path

import numpy as np
from huggingface_hub import ModelCard

import reportgen
from tests.images.test_prompts import COLOURS, PROMPTS, colour_clip, walls  # noqa: F401
from tests.study.simulated import liking, make_study, write_votes
from tests.support import pictures


def card_of(cli):
    """Its tasks, its metrics' keys, and its text."""
    assert cli("card", "report").exit_code == 0
    card = ModelCard(Path("report/card/README.md").read_text(encoding="utf-8"))
    results = card.data.eval_results
    return {found.task_type for found in results}, {found.metric_type for found in results}, card.text


def test_prompts_make_it_text_to_image(cli, colour_clip):  # noqa: F811
    reportgen.images(pictures(30), walls(COLOURS), encoders="pixels", metrics="fid", prompts=PROMPTS, site=False)
    tasks, keys, text = card_of(cli)
    assert tasks == {"text-to-image"} and "clip_score" in keys
    assert "| CLIP score" in text and "Utility was not measured" not in text


def test_pairs_make_it_image_to_image_whatever_its_labels(cli):
    real, labels = pictures(30), np.arange(30) % 2
    np.savez("real", real, labels)
    np.savez("rebuilt", real // 8 * 8, labels)
    reportgen.images("real.npz", "rebuilt.npz", encoders="pixels", metrics="fid,psnr,ssim", paired=True, site=False)
    tasks, keys, text = card_of(cli)
    assert tasks == {"image-to-image"} and keys >= {"psnr", "ssim"}
    assert "| PSNR" in text and "| SSIM" in text


def test_votes_reach_the_card(cli):
    np.savez("real", pictures(60))
    np.save("dark", pictures(60, 1) // 2)
    np.save("bright", pictures(60, 2) // 2 + 128)
    sets, keys = ("real.npz", "dark.npy", "bright.npy"), {"encoders": "pixels", "metrics": "fid", "site": False}
    reportgen.images(*sets, **keys)
    better, real = make_study(), make_study("turing", ask="real")
    for rater in range(3):
        write_votes(better, f"votes/better/{rater}.json", liking("bright", "dark"))
        write_votes(real, f"votes/real/{rater}.json", lambda names: int(names == ["dark"]))
    reportgen.images(*sets, **keys, votes="votes")
    tasks, measured, text = card_of(cli)
    assert tasks == {"unconditional-image-generation"} and measured >= {"preferred", "fooled"}
    assert "| Preferred" in text and "| Raters fooled" in text
