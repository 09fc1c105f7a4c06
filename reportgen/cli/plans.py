"""Commands about plans: `demo`, `init`, `run`, `freeze`, and the `cache` that they fill."""

from pathlib import Path
from typing import Any

import click

from reportgen.cli.messages import say
from reportgen.cli.reports import print_signatures, serve_site
from reportgen.cli.suite_commands import (
    allow_code_option,
    baseline_option,
    device_option,
    given,
    measuring_options,
    run_and_report,
    seed_option,
)

plan_argument = click.argument("plan", type=click.Path(path_type=Path), default="reportgen.yml")


@click.command()
@click.option("--serve", is_flag=True, help="Serve the site when it is built.")
@click.option("--out", default="report", metavar="DIR", show_default=True, help="The report folder.")
@click.option("--embed-in", metavar="DIR", help="Also put the pages into this folder of an existing MkDocs site.")
@click.option(
    "--gate", "gates", multiple=True, metavar="GATE", help="A further gate, for the suites that have its metric."
)
@device_option
@seed_option
@click.option("--no-site", is_flag=True, help="Save the results only.")
def demo(serve: bool, embed_in: str | None, **flags: Any) -> None:
    """Run all five suites on built-in data, training small generators on the spot."""
    from reportgen.demo import write_demo_plan

    options = given(flags | {"embed_in": embed_in and Path(embed_in).absolute()})
    folder, status = run_and_report(write_demo_plan(options.pop("seed", 0)), options, allow_code=False)
    if serve:
        serve_site(folder)
    raise SystemExit(status if status == 3 else 0)


@click.command()
@click.argument("folder", type=click.Path(path_type=Path), default=".", metavar="[DIR]")
@click.option(
    "--for",
    "role",
    type=click.Choice(["model-card", "course", "review"], case_sensitive=False),
    default="model-card",
    show_default=True,
    help="What the report is for.",
)
def init(folder: Path, role: str) -> None:
    """Write a commented reportgen.yml to start from."""
    from reportgen.report.starters import write_starter

    say(f"Wrote {write_starter(folder, role)}. Set its paths and gates, then: reportgen run")


@click.command()
@plan_argument
@measuring_options
@allow_code_option
def run(plan: Path, allow_code: bool, **flags: Any) -> None:
    """Run a plan (default: reportgen.yml). Flags replace its keys; --gate adds to its gates.

    PLAN may be a report folder, whose plan is then run again into --out.
    """
    from reportgen.review.rerunning import plan_to_rerun

    is_report = (plan / "results.json").is_file() and not (plan / "reportgen.yml").exists()
    folder, status = run_and_report(plan_to_rerun(plan, flags["out"]) if is_report else plan, given(flags), allow_code)
    print_signatures(folder)
    raise SystemExit(status)


@click.command()
@plan_argument
@click.option("--replace", is_flag=True, help="Replace a lock that declares something else.")
@baseline_option
@allow_code_option
def freeze(plan: Path, replace: bool, allow_code: bool, **flags: Any) -> None:
    """Lock a plan's gates, settings, reference data, weights and baseline before seeing results."""
    from reportgen import lock
    from reportgen.api import plan_overrides
    from reportgen.plan import load_plan

    checked = load_plan(plan, plan_overrides(given(flags)), allow_code=allow_code, freezing=True)
    path = lock.freeze(checked, replace=replace)
    say(f"Locked in {path}. Commit it: only then does it show that the gates came before the results.")


@click.command()
@click.argument("kinds", nargs=-1, metavar="[KIND]...")
@click.option("--clear", is_flag=True, help="Delete the named kinds; with none named, all but downloads and places.")
def cache(kinds: tuple[str, ...], clear: bool) -> None:
    """Show or clear what is stored between runs."""
    from rich.filesize import decimal

    from reportgen.core.cache import KINDS, cache_root, clear_cache, stored_bytes
    from reportgen.core.eviction import LIMITED_KINDS, cache_limit

    if clear:
        clear_cache(kinds)
    say(cache_root())
    for kind, meaning in KINDS.items():
        say(f"  {kind:<9}{decimal(stored_bytes(kind)):>10}  {meaning}")
    say(f"Each run trims {', '.join(LIMITED_KINDS)} to {decimal(cache_limit())} in all (REPORTGEN_CACHE_LIMIT).")


COMMANDS = (demo, init, run, freeze, cache)
