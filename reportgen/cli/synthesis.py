"""The `synthesis` command."""

from typing import Any

import click

from reportgen.cli.images import pixel_range_option
from reportgen.cli.suite_commands import measuring_options, run_suite, show_sources_option


@click.command()
@click.argument("targets", nargs=-1, required=True, metavar="TARGET...")
@click.option("--network", metavar="NAME", help="vgg19 (default), vgg16, resnet18, siamese or pixel.")
@click.option("--optimizer", metavar="NAME", help="adam (default, fast) or sgd (the classic plain descent).")
@click.option("--steps", type=int, metavar="N", help="[default: 400 for adam, 12000 for sgd]")
@click.option("--step-size", type=float, metavar="X", help="[default: 0.25 for adam, 8 for sgd]")
@click.option("--layer", "layers", type=int, multiple=True, metavar="N", help="Compare after N modules. Repeatable.")
@click.option("--distance", metavar="l1|mse", help="What is descended.  [default: l1]")
@click.option("--weights", metavar="FILE", help="A local copy of the network's weights.")
@click.option(
    "--compare", multiple=True, metavar="NAME", help="Also run another network, an optimizer or classifier. Repeatable."
)
@click.option("--size", type=int, metavar="N", help="Resize the longer side to N pixels.  [default: at most 256]")
@click.option("--invert", metavar="yes|no", help="Use max − x.  [default: for grey 28×28 targets]")
@click.option("--starts", type=int, metavar="N", help="Runs from different noise for each target.  [default: 1]")
@click.option("--keep-noise", is_flag=True, help="Turn off the fading blur that clears leftover noise.")
@pixel_range_option
@show_sources_option
@measuring_options
def synthesis(targets: tuple[str, ...], **flags: Any) -> None:
    """Rebuild target pictures from noise by perceptual loss. A target is a picture or a set of them."""
    run_suite("synthesis", targets, flags)


COMMANDS = (synthesis,)
