"""The `scm` commands."""

from typing import Any

import click

from reportgen.cli.images import pixel_range_option
from reportgen.cli.messages import say
from reportgen.cli.suite_commands import given, measuring_options, run_suite, seed_option, show_sources_option

kind_argument = click.argument(
    "kind", type=click.Choice(["flags", "voronoi", "alphabet"], case_sensitive=False), metavar="KIND"
)
patterns_option = click.option(
    "--patterns", metavar="DIR", help="Flag masks or letter templates to use in place of the built-in ones."
)


@click.group()
def scm() -> None:
    """Make and check images with exact rules: flags, voronoi or alphabet."""


@scm.command()
@kind_argument
@click.argument("candidates", nargs=-1, required=True, metavar="CANDIDATE...")
@click.option("--reference", metavar="SET", help="The training set: patterns and tolerances are learnt from it.")
@patterns_option
@click.option("--fid", type=int, metavar="N", help="Also measure FID against the reference, on N images of each set.")
@click.option("--encoder", metavar="NAME", help="The encoder for --fid.  [default: inception-2015]")
@pixel_range_option
@show_sources_option
@measuring_options
def check(candidates: tuple[str, ...], **flags: Any) -> None:
    """Count how often images break each rule of a KIND: flags, voronoi or alphabet."""
    run_suite("scm", candidates, flags)


@scm.command()
@kind_argument
@click.option("-n", type=int, required=True, metavar="N", help="How many images.")
@click.option("--out", required=True, metavar="DIR", help="A new or empty folder, or an interrupted run's.")
@patterns_option
@click.option(
    "--fault",
    metavar="NAME",
    help="Break one rule in every image. flags: flipped-square, forbidden-square, gaussian, correlated. "
    "voronoi: 24-cells, shuffled-shades, gradient. alphabet: illegible-tile, changed-letter, broken-pair.",
)
@click.option("--no-borders", is_flag=True, help="Leave out the dark lines between Voronoi cells.")
@seed_option
def generate(no_borders: bool, **flags: Any) -> None:
    """Write images of a KIND (flags, voronoi or alphabet) to train a generator on."""
    from reportgen import api

    say(f"Wrote {flags['n']:,} images to {api.scm_generate(**given(flags), borders=not no_borders)}")


COMMANDS = (scm,)
