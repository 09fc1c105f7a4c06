"""The `gallery` and `receipts` commands."""

from pathlib import Path
from typing import Any

import click

from reportgen.cli.messages import say
from reportgen.cli.suite_commands import measuring_options, run_suite, show_sources_option


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="FOLDER...")
@click.option(
    "--require",
    multiple=True,
    metavar="WORD",
    help="What each picture must show: an ImageNet class, or a group such as dog. Repeat it to accept any of several.",
)
@click.option("--receipts", metavar="FILE", help="CSV, YAML or JSON.  [default: the folder's own file named receipts]")
@click.option(
    "--use",
    multiple=True,
    metavar="commercial|modified|relicensed",
    help="Send licences that stand against this use to review. Repeatable.",
)
@click.option("--classifier", metavar="NAME", help="resnet18 (default) or resnet50.")
@click.option("--trust-anchors", metavar="FILE", help="PEM certificates of the C2PA signers to trust.")
@click.option("--show-prompts", is_flag=True, help="Publish the prompts found in the files.")
@show_sources_option
@measuring_options
def gallery(folders: tuple[str, ...], **flags: Any) -> None:
    """Check folders of pictures for content, variety and provenance."""
    run_suite("gallery", folders, flags)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A .csv, .yml or .json file.  [default: FOLDER/receipts.csv]",
)
def receipts(folder: Path, out: Path | None) -> None:
    """Write a receipts file to fill in, with each picture's name and SHA-256."""
    from reportgen.suites.gallery.folders import start_receipts

    path, count = start_receipts(folder, out)
    say(f"Wrote {path} with a row for each picture ({count:,}). Fill in the author, licence and alt text.")


COMMANDS = (gallery, receipts)
