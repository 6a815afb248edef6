"""`reprokit report`"""

import enum
import sys
from pathlib import Path
from typing import Annotated

import typer

from reprokit import paths
from reprokit.errors import DiskError, InputError


class Format(enum.StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


def report(
    run: Annotated[
        str | None,
        typer.Argument(help="A run's id, folder or case name. By default, the newest.", show_default=False),
    ] = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="Markdown to paste, a page with zoomable curves, or JSON.")
    ] = Format.MARKDOWN,
    assets: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the charts there as PNG files.")
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write there, not to standard output."),
    ] = None,
    template: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|NAME", help="A Jinja2 template. 'tensorflow' fills that project's issue form."
        ),
    ] = None,
) -> None:
    """Write the report of a stored run."""
    from reprokit.runs.store import find_run

    if template and output_format is Format.JSON:
        raise InputError("JSON has no template.", "Leave out --template, or choose another --format.")
    stored = find_run(run)
    if output_format is Format.JSON:
        text = stored.run.model_dump_json(indent=2) + "\n"
    elif output_format is Format.HTML:
        from reprokit.reports.page import render_html

        text = render_html(stored, template or "report")
    else:
        from reprokit.reports.markdown import render_markdown

        text = render_markdown(stored, template or "report")
    if assets:
        from reprokit.reports.plots import write_plots

        written = [f"Wrote {path}" for path in write_plots(stored, assets)]
        typer.echo("\n".join(written) or "The run has no samples, so there is no chart to write.", err=True)
    _write(text, output)


def _write(text: str, output: Path | None) -> None:
    if output is None:
        # A report is UTF-8 whatever the locale, since it is usually redirected to a file.
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        return
    try:
        if (output.exists() and not output.is_file()) or output.is_symlink():
            output.write_text(text, encoding="utf-8")
        else:
            paths.write_atomically(output, text)
    except OSError as error:
        raise DiskError(
            f"Could not write {output}: {error.strerror}.", "Give --output another file."
        ) from None
    typer.echo(f"Wrote {output}", err=True)
