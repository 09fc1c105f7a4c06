"""Commands that start from a finished report."""

from pathlib import Path

import click

report_argument = click.argument("report", type=click.Path(path_type=Path), default="report", metavar="[REPORT_DIR]")


def serve_site(report: Path, port: int = 8000) -> None:
    from contextlib import suppress

    from reportgen.report.site import site_server

    with site_server(report, port) as server, suppress(KeyboardInterrupt):
        click.echo(f"Serving at http://127.0.0.1:{server.server_port}/ (Ctrl-C stops)")
        server.serve_forever()


@click.command()
@report_argument
def render(report: Path) -> None:
    """Rebuild a report's pages and site from its saved results."""
    from reportgen import pipeline

    pipeline.render(report)
    click.echo(f"Site: {report / 'site' / 'index.html'}")


@click.command()
@report_argument
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="The port on 127.0.0.1.")
def serve(report: Path, port: int) -> None:
    """Serve a report's site on this machine, with working search."""
    serve_site(report, port)


COMMANDS = (render, serve)
