"""The `study` command."""

import os
from pathlib import Path
from typing import Any

import click

from reportgen.cli.messages import say
from reportgen.cli.suite_commands import allow_code_option


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default="report", metavar="[REPORT_DIR]")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="A new folder for the page.")
@click.option(
    "--ask",
    type=click.Choice(["real", "better"], case_sensitive=False),
    help="Real or generated? Or: which is better?  [default: better, or real for one candidate]",
)
@click.option("--candidate", "candidates", multiple=True, metavar="NAME", help="Repeatable.  [default: every model]")
@click.option("--section", metavar="NAME", help="Where the report has several images sections.")
@click.option("--trials", default=60, metavar="N", show_default=True, help="Pictures or pairs for each rater.")
@click.option("--size", default=512, metavar="PIXELS", show_default=True, help="The longest side to show.")
@allow_code_option
def study(folder: Path, out: Path, **options: Any) -> None:
    """Write the offline page of a blind human study of a report's pictures."""
    from rich.filesize import decimal

    from reportgen.core.text import listed
    from reportgen.review.study import write_study
    from reportgen.suites.images.votes.key import QUESTIONS

    page, key_file, key, block, (width, height) = write_study(folder, out.expanduser(), **options)
    unit = "pictures" if key.ask == "real" else f"pairs with the same {key.matched_by}"
    say(f"{QUESTIONS[key.ask]} Pictures of {listed([own.name for own in key.sets])}, at {width}×{height}.")
    say(f"Each rater sees {block:,} of {len(key.trials):,} {unit}.")
    say(f"Hand to the raters: {out / page.name} ({decimal(page.stat().st_size)})")
    say(f"Keep from them: {os.path.relpath(key_file) if key_file.is_relative_to(Path.cwd()) else key_file}")
    say("Put their files into one folder, and measure again with --votes FOLDER, or `votes: FOLDER` in the plan.")


COMMANDS = (study,)
