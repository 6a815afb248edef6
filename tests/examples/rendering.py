"""Replies without the parts that only a program reads."""

import re
from pathlib import Path

from reprokit.reports.markdown import render_markdown


def reply(made, template="report"):
    text = re.sub(r"```mermaid.*?```", "(a chart)", render_markdown(made.stored, template), flags=re.S)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"<!-- reprokit.*?-->", "", text, flags=re.S))


def short_reply(made):
    """Also without the code, the environment and the logs, which are alike in all."""
    return reply(made, str(Path(__file__).with_name("short.md.j2")))


def top(made):
    """What stands above the code and the folds."""
    return re.split(r"<details>|<sub>Measured", short_reply(made))[0]


def answer(made):
    """The paragraph under the title."""
    return top(made).strip().split("\n\n")[1]
