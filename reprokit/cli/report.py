"""`reprokit report`"""

import enum
from pathlib import Path
from typing import Annotated

import typer

import reprokit
from reprokit.cli.options import RunArgument
from reprokit.cli.output import print_report


class Format(enum.StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    JSON = "json"


def report(
    run: RunArgument = None,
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
            metavar="FILE|NAME",
            help="A Jinja2 template. 'tensorflow', 'pytorch' and 'jax' fill those projects' issue forms.",
        ),
    ] = None,
) -> None:
    """Write the report of a stored run."""
    text = reprokit.report(run, format=output_format.value, template=template, assets=assets, output=output)
    if output is None:
        print_report(text)
