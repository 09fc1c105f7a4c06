"""The `coverage` command."""

from typing import Any

import click

from reportgen.cli.suite_commands import measuring_options, run_suite, show_sources_option


@click.command()
@click.argument("candidates", nargs=-1, required=True, metavar="CANDIDATE...")
@click.option("--centers", metavar="FILE", help="The modes: a file, or four-rings (default), ring-of-8 or grid-of-25.")
@click.option("--radius", type=float, metavar="R", help="How far real points lie from their centre.  [default: 0.2]")
@click.option("--accept", type=float, metavar="D", help="The furthest that an accepted point lies.  [default: 0.45]")
@click.option("--training", metavar="FILE", help="The training points, to look for copies of them.")
@click.option("--development", metavar="FILE", help="Held-out real points, as a baseline for that search.")
@click.option(
    "--near",
    type=float,
    multiple=True,
    metavar="D",
    help="Flag points closer than this to a training point. Repeat it to show further thresholds.  [default: 0.02]",
)
@click.option("--tolerance", type=float, metavar="D", help="Points this close count as jitter.  [default: 0.001]")
@click.option("--samples", type=int, metavar="N", help="Judge the first N points of each set. That is no new draw.")
@click.option(
    "--contract", metavar="broad-coverage", help="Require 3/4 of points accepted, every mode, and 2/3 distinct."
)
@show_sources_option
@measuring_options
def coverage(candidates: tuple[str, ...], **flags: Any) -> None:
    """Judge sets of points (CSV, text, .npy or .npz) against known modes."""
    run_suite("coverage", candidates, flags)


COMMANDS = (coverage,)
