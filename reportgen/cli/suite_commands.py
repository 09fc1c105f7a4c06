"""What every measuring command shares: its options, and running a plan to its exit status."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

device_option = click.option("--device", metavar="auto|cpu|cuda[:N]|mps", help="Where networks run.  [default: auto]")
seed_option = click.option("--seed", type=int, metavar="N", help="Seed of every shuffle and draw.  [default: 0]")
allow_code_option = click.option("--allow-code", is_flag=True, help="Run the Python code that the plan names.")
baseline_option = click.option(
    "--baseline", metavar="REPORT_DIR", help="An earlier report, for gates such as 'fid <= baseline + 5%'."
)
show_sources_option = click.option(
    "--show-sources", is_flag=True, help="Show reference, training, holdout and rights-reserved pictures too."
)


def measuring_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.option("--out", metavar="DIR", help="The report folder.  [default: report]"),
        click.option(
            "--gate", "gates", multiple=True, metavar="GATE", help="A condition such as 'fid <= 30'. Repeatable."
        ),
        baseline_option,
        device_option,
        seed_option,
        click.option("--no-site", is_flag=True, help="Save the results only."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def given(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags that the user set, under their names in a plan."""
    keys = {key: value for key, value in flags.items() if value is not None and value is not False and value != ()}
    return keys | {"site": False} if keys.pop("no_site", False) else keys


def run_and_report(plan: Path | Mapping[str, Any], options: Mapping[str, Any], allow_code: bool) -> tuple[Path, int]:
    """Run a plan and print its summary. Returns the report folder and the exit status."""
    from reportgen.api import checked_plan
    from reportgen.cli.summary import print_summary
    from reportgen.pipeline import run_plan, share_plan

    checked = checked_plan(plan, {key: value for key, value in options.items() if key != "site"}, allow_code)
    # Only the command line joins torchrun's team: a call from a training script must not wait for the other ranks.
    if not share_plan(checked):
        raise SystemExit(0)
    results = run_plan(checked, site=options.get("site", True))
    print_summary(results, checked.out)
    return checked.out, results.exit_status


def run_suite(suite: str, candidates: Sequence[str], flags: Mapping[str, Any]) -> None:
    """Build the plan that a suite command stands for, run it and exit."""
    from reportgen.api import split_keys

    plan, options = split_keys(suite, candidates, given(flags))
    raise SystemExit(run_and_report(plan, options, allow_code=True)[1])
