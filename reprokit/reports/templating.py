"""Finding and running templates.

In a Markdown template every `{{ value }}` is redacted and escaped, so forgetting a filter is safe.
The filters `code`, `fence` and `link` show a value in another way; `size`, `duration` and `number` format.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import platformdirs
from jinja2.bccache import Bucket
from markupsafe import Markup

from reprokit import paths
from reprokit.errors import InputError, suggestion
from reprokit.reports import escaping
from reprokit.units import format_duration, format_size

NOT_MEASURED = "\N{EN DASH}"


def user_folder() -> Path:
    """Templates here replace the bundled ones of the same name."""
    named = os.environ.get("REPROKIT_TEMPLATES")
    return Path(named) if named else platformdirs.user_config_path("reprokit") / "templates"


class _Compiled(jinja2.BytecodeCache):
    """Compiling takes most of a short report's time, and an inbox writes thousands. Jinja notices a changed source."""

    def __init__(self) -> None:
        self._kept: dict[str, bytes] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._kept.get(bucket.key, b""))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._kept[bucket.key] = bucket.bytecode_to_string()


_COMPILED_HTML, _COMPILED_MARKDOWN = _Compiled(), _Compiled()


class Templates:
    """The user's templates, then the bundled ones. `bundled/NAME` always means the bundled one."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._folders = [user_folder(), paths.bundled("templates")]
        bundled = jinja2.PrefixLoader({"bundled": jinja2.FileSystemLoader(self._folders[-1])})
        loader = jinja2.ChoiceLoader([jinja2.FileSystemLoader(self._folders, "utf-8-sig"), bundled])
        self._html = jinja2.Environment(
            loader=loader,
            bytecode_cache=_COMPILED_HTML,
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self._html.filters.update(
            code=lambda value: Markup(escaping.code(redact(str(value)))),
            fence=self._fence,
            link=lambda value: Markup(escaping.link(redact(str(value)))),
            answer=self._answer_in_bold,
            size=_or_dash(format_size),
            duration=_or_dash(format_duration),
            number=_or_dash("{:,}".format),
        )
        self._markdown = self._html.overlay(finalize=self._as_markdown, bytecode_cache=_COMPILED_MARKDOWN)

    def markdown(self, choice: str, context: Mapping[str, Any]) -> str:
        """Render a Markdown template, given as a name such as `tensorflow` or as a file."""
        with _blamed_on(choice):
            return self._find(self._markdown, choice, ".md.j2").render(context)

    def html(self, choice: str, context: Mapping[str, Any]) -> str:
        with _blamed_on(choice):
            return self._find(self._html, choice, ".html.j2").render(context)

    def _find(self, environment: jinja2.Environment, choice: str, suffix: str) -> jinja2.Template:
        if any((folder / f"{choice}{suffix}").is_file() for folder in self._folders):
            return environment.get_template(f"{choice}{suffix}")
        if Path(choice).is_file():
            return environment.from_string(Path(choice).read_text(encoding="utf-8-sig"))
        names = {p.name.removesuffix(suffix) for folder in self._folders for p in folder.glob(f"*{suffix}")}
        raise InputError(
            f"'{choice}' is neither a template's name nor a file.", suggestion(choice, sorted(names))
        )

    def _as_markdown(self, value: object) -> Markup:
        if isinstance(value, Markup):
            return value
        return Markup(NOT_MEASURED if value is None else escaping.text(self._redact(str(value))))

    def _fence(self, value: object, language: str = "text") -> Markup:
        shown = self._redact(str(value))
        is_changed_code = shown != str(value) and language in ("python", "diff")
        return Markup(
            escaping.fence(shown, language) + ("\n\n*Parts of this were redacted.*" * is_changed_code)
        )

    def _answer_in_bold(self, headline: str) -> Markup:
        split = re.fullmatch(r"(\w(?:[^`]|`[^`]*`){0,200}?[:.])( .*)?", headline, re.DOTALL)
        if not split:
            return self._as_markdown(headline)
        return Markup(f"**{self._as_markdown(split[1])}**{self._as_markdown(split[2] or '')}")


def _or_dash(format_value: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: NOT_MEASURED if value is None else format_value(value)


@contextmanager
def _blamed_on(choice: str) -> Iterator[None]:
    advice = "Mend the template; docs/reports.md lists its variables and filters."
    try:
        yield
    except jinja2.TemplateSyntaxError as error:
        where = error.filename or choice
        raise InputError(
            f"The template {where} is broken on line {error.lineno}: {error.message}", advice
        ) from None
    except jinja2.TemplateNotFound as error:
        raise InputError(f"The template {choice} needs {error.name}, which is missing.", advice) from None
    except (jinja2.TemplateError, ArithmeticError, OSError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"The template {choice} failed: {error}.", advice) from None
