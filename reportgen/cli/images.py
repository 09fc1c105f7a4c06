"""The `images` and `stats` commands."""

from typing import Any

import click

from reportgen.cli.messages import say
from reportgen.cli.suite_commands import (
    device_option,
    given,
    measuring_options,
    run_suite,
    seed_option,
    show_sources_option,
)

_ENCODERS = "inception-2015 (default), inception-tv, dinov2-small|base|large, clip, timm/MODEL, FILE.onnx and others."
weights_option = click.option("--weights", metavar="FILE", help="A local copy of the first encoder's weights.")
protocol_option = click.option(
    "--protocol",
    metavar="NAME",
    help="Whose numbers to give: torch-fidelity (default), pytorch-fid, clean, adm or dgm-eval.",
)
pixel_range_option = click.option(
    "--pixel-range", metavar="LO,HI", help="Black and white in every set that is not 8-bit. Values beyond are clipped."
)
samples_option = click.option(
    "--samples", type=int, metavar="N", help="A quick estimate from N of the reference and of each candidate."
)


@click.command()
@click.argument("reference")
@click.argument("candidates", nargs=-1, metavar="[CANDIDATE]...")
@click.option(
    "--sweep",
    multiple=True,
    metavar="PATTERN",
    help="A candidate for each match of 'ckpt/step-{step}.npz'. Repeatable.",
)
@click.option("--training", metavar="SET", help="The training set, to look for copies of it.")
@click.option("--holdout", metavar="SET", help="Real images outside the training set, to calibrate that search.")
@click.option("--encoder", "encoders", multiple=True, metavar="NAME", help=f"{_ENCODERS} Repeatable.")
@weights_option
@protocol_option
@click.option(
    "--arithmetic", metavar="auto|exact|fast", help="Encode in float32 (auto, exact), or in checked mixed precision."
)
@pixel_range_option
@click.option("--fit-reference", is_flag=True, help="Resize and centre-crop the reference to the samples' size.")
@click.option("--prompts", metavar="FILE", help="The pictures' prompts: a list, a table or COCO's captions.")
@click.option("--paired", is_flag=True, help="Each sample rebuilds one reference picture: adds PSNR, SSIM and LPIPS.")
@click.option("--votes", multiple=True, metavar="FILE", help="Votes from a study, or a folder of them. Repeatable.")
@click.option(
    "--metrics", metavar="fid,kid,...", help="Measure these instead of the default ones. Your own is file.py:function."
)
@samples_option
@click.option("--find-best", is_flag=True, help="Stop measuring candidates that have clearly lost.")
@show_sources_option
@measuring_options
def images(candidates: tuple[str, ...], **flags: Any) -> None:
    """Compare image sets with a reference: FID, KID, IS, precision, recall and more.

    A set is a folder, a file, a quoted glob such as 'out/*_fake.png', or FILE.npz::KEY.
    """
    if not candidates and not flags["sweep"]:
        raise click.UsageError("Missing argument 'CANDIDATE...' or option '--sweep'.")
    run_suite("images", candidates, flags)


@click.command()
@click.argument("images", metavar="SET")
@click.option("--out", required=True, metavar="FILE.npz", help="The file to write.")
@click.option("--encoder", metavar="NAME", help=_ENCODERS)
@weights_option
@protocol_option
@pixel_range_option
@click.option("--adm", is_flag=True, help="Write a whole ADM reference batch, with up to 10,000 of the pictures.")
@samples_option
@device_option
@seed_option
def stats(**flags: Any) -> None:
    """Save a set's mean and covariance, for use as a reference here or in pytorch-fid."""
    from reportgen import api

    say(f"Wrote {api.stats(**given(flags))}")


COMMANDS = (images, stats)
