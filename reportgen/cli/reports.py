"""Commands that start from a finished report."""

from pathlib import Path
from typing import Any

import click

from reportgen.cli.messages import say
from reportgen.cli.suite_commands import allow_code_option, device_option, given
from reportgen.core.text import plain_lines

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
report_argument = click.argument("report", type=click.Path(path_type=Path), default="report", metavar="[REPORT_DIR]")


def serve_site(report: Path, port: int = 8000) -> None:
    from contextlib import suppress

    from reportgen.report.site import site_server

    with site_server(report, port) as server, suppress(KeyboardInterrupt):
        say(f"Serving at http://127.0.0.1:{server.server_port}/ (Ctrl-C stops)")
        server.serve_forever()


def print_signatures(report: Path) -> None:
    from reportgen.core.signatures import earlier_rejections, read_signatures
    from reportgen.core.store import load_results
    from reportgen.review.signing import standing_signatures

    signatures = read_signatures(report)
    earlier = earlier_rejections(signatures, load_results(report)) if signatures else []
    for signature in (*earlier, *standing_signatures(report)):
        verb = "Rejected" if signature.rejected else "Signed"
        scope = ", for other results, and not taken back" if signature in earlier else ""
        note = f" Note: {signature.note}" if signature.note else ""
        say(f"{verb} by {signature.by} on {signature.date}{scope}: “{signature.check}”{note}")


@click.command()
@report_argument
def render(report: Path) -> None:
    """Rebuild a report's pages and site from its saved results."""
    from reportgen import pipeline

    pipeline.render(report)
    say(f"Site: {report / 'site' / 'index.html'}")


@click.command()
@report_argument
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The port on 127.0.0.1.")
def serve(report: Path, port: int) -> None:
    """Serve a report's site on this machine, with working search."""
    serve_site(report, port)


@click.command()
@report_argument
@click.option("--remote", default="origin", show_default=True, help="The git remote to push to.")
@click.option("--branch", default="gh-pages", show_default=True, help="The branch that receives the site.")
@click.option("--replace", is_flag=True, help="Replace what reportgen did not publish on that branch.")
def publish(report: Path, remote: str, branch: str, replace: bool) -> None:
    """Push a report's site to a branch of this git repository, for GitHub Pages."""
    from reportgen.review.publishing import publish_site

    publish_site(report, remote, branch, replace=replace)
    say(f"Pushed the site to {branch} on {remote}")


@click.command()
@report_argument
@click.option("--seed", type=click.IntRange(0), metavar="N", help="The variant.  [default: the plan's first seed]")
@click.option(
    "--section", "sections", multiple=True, metavar="NAME", help="A section, or a suite's. Repeatable.  [default: all]"
)
def handout(report: Path, seed: int | None, sections: tuple[str, ...]) -> None:
    """Write a printable handout with exercises, and its answer key."""
    from reportgen.report.handout import write_handout

    for path in write_handout(report, seed, sections):
        say(f"Wrote {path}")


@click.command()
@report_argument
@click.option(
    "--update", type=click.Path(path_type=Path), metavar="README.md", help="Bring an existing card up to date."
)
@click.option("--candidate", metavar="NAME", help="The model to describe.  [default: the recommended one]")
@click.option("--dataset", metavar="ID", help="The reference's name on the hub.  [default: from its file name]")
@click.option(
    "--task", metavar="ID", help="Such as text-to-image.  [default: what the samples show, or the card's pipeline_tag]"
)
@click.option("--model", metavar="NAME", help="The model-index entry that --update fills.  [default: the candidate's]")
def card(report: Path, **flags: Any) -> None:
    """Write a Hugging Face model card, with the results as LaTeX and CSV."""
    from reportgen.report.card import write_card

    name, path = write_card(report, **flags)
    say(f"Wrote {path}, about {name}; results.tex and results.csv are in {report / 'card'}")


@click.command()
@report_argument
@click.option("--recompute", is_flag=True, help="Also measure again, without the cache.")
@click.option("--project", type=_FOLDER, help="The plan's folder, if the report has moved away from it.")
@click.option("--data", type=_FOLDER, multiple=True, help="A folder that holds inputs from elsewhere. Repeatable.")
@device_option
@allow_code_option
def verify(report: Path, **flags: Any) -> None:
    """Check a report's inputs, verdicts and pages, and name every difference."""
    from reportgen.review import verifying

    findings = verifying.verify(report, **given(flags))
    for difference in findings.differences:
        say(f"Differs: {difference}")
    for label in findings.missing:
        say(f"Not checked: the input {label} was not found")
    if findings.missing:
        say("Name the plan's folder with --project, or an input's with --data. Nothing was measured again.")
    if findings.only_hashed:
        say("Other versions wrote this report, so some of its pages were only held to their recorded hashes.")
    for hold in findings.later_holds:
        say(f"A new run would hold at review {hold}")
    print_signatures(report)
    if not findings.differences:
        say("The verdicts and pages follow from the results.")
    if findings.exit_status:
        raise SystemExit(findings.exit_status)
    numbers = "Measuring again gave the same numbers." if flags["recompute"] else "Only --recompute checks the numbers."
    say(f"The inputs have their recorded hashes. {numbers}")


@click.command()
@report_argument
@click.option("--by", required=True, metavar="NAME", help="Who signs.")
@click.option(
    "--check", "numbers", type=int, multiple=True, metavar="N", help="A check to sign, by its number. Repeatable."
)
@click.option("--note", default="", help="Shown with the signature.")
@click.option("--reject", is_flag=True, help="Fail these checks. Only the same signer can take that back, by signing.")
def sign(report: Path, by: str, numbers: tuple[int, ...], note: str, reject: bool) -> None:
    """Sign or reject human checks. A signature holds only for these results."""
    from reportgen.review import signing

    results = signing.sign(report, by, numbers, note, reject=reject)
    print_signatures(report)
    statuses = list({verdict.gate: verdict.status for verdict in results.verdicts if verdict.section is None}.values())
    rejected = f". Rejected: {statuses.count('fail')}" if "fail" in statuses else ""
    say(f"Recorded in {report / 'signatures.json'}. Checks still due: {statuses.count('review')}{rejected}")


@click.command()
@click.argument("old", type=click.Path(path_type=Path), metavar="OLD_DIR")
@click.argument("new", type=click.Path(path_type=Path), metavar="NEW_DIR")
@click.option(
    "--fail-on-worse",
    is_flag=True,
    help="Exit with 1 if a value is worse beyond noise, or else with 4 if one could not be compared.",
)
def diff(old: Path, new: Path, fail_on_worse: bool) -> None:
    """Print what changed between two reports, as Markdown."""
    from reportgen.core.store import open_results
    from reportgen.review import diffing
    from reportgen.review.regressions import find_regressions

    regressions = find_regressions(open_results(old), open_results(new)) if fail_on_worse else None
    click.echo(plain_lines(diffing.diff(old, new, regressions)).encode(), nl=False)
    if regressions:
        raise SystemExit(regressions.exit_status)


COMMANDS = (render, serve, publish, handout, card, verify, sign, diff)
