"""The command that makes a paper's table."""

from pathlib import Path

import click

from reportgen.cli.messages import say

_SUFFIXES = {".md": "markdown", ".csv": "csv"}


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(path_type=Path), metavar="[REPORT_DIR]...")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["latex", "markdown", "csv"]),
    help="[default: by the suffix of --out, else latex]",
)
@click.option("--metrics", default="", metavar="KEYS", help="Such as fid,recall.  [default: the headline metrics]")
@click.option("--candidate", "candidates", multiple=True, metavar="NAME", help="A row. Repeatable.  [default: all]")
@click.option("--quoted", type=click.Path(path_type=Path), metavar="FILE", help="A table of other papers' results.")
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="[default: standard output]")
def table(
    folders: tuple[Path, ...],
    kind: str | None,
    metrics: str,
    candidates: tuple[str, ...],
    quoted: Path | None,
    out: Path | None,
) -> None:
    """Make a paper's table from one or several reports."""
    from reportgen.conditions import conditions
    from reportgen.core.errors import InputError
    from reportgen.core.models import plain_key
    from reportgen.core.progress import log
    from reportgen.core.store import RESULTS_FILE, load_results, was_edited
    from reportgen.report.exports import save_table, table_csv, table_markdown
    from reportgen.report.latex_table import table_latex
    from reportgen.report.paper_table import paper_table
    from reportgen.report.quoted import add_quoted

    reports = {}
    for folder in folders or (Path("report"),):
        results = load_results(folder)
        if was_edited(folder):
            raise InputError(f"{folder / RESULTS_FILE} was edited after reportgen wrote it; restore it")
        for section in (section for section in results.sections if section.error):
            log.warning("The section %s of %s failed, and is left out.", section.name, folder)
        reports[str(folder)] = results
    keys = [plain_key(key) for key in metrics.replace(",", " ").split()]
    made = paper_table(reports, conditions, keys, candidates)
    if not made.columns:
        raise InputError("the reports hold no value of these metrics for these candidates")
    if quoted:
        add_quoted(made, quoted)
    kind = kind or _SUFFIXES.get(out.suffix.lower() if out else "", "latex")
    text = {"latex": table_latex, "markdown": table_markdown, "csv": table_csv}[kind](made)
    if out is None:
        click.echo(text.encode(), nl=False)
    else:
        save_table(text, kind, out)
        say(f"Wrote {out}")


COMMANDS = (table,)
