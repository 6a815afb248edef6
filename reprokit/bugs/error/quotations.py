"""Whether an exception, or some output, is the error that a report quotes."""

import re

from reprokit.analysis.tracebacks import exceptions_in, split_error
from reprokit.bugs.messages import fixed_words, place_that_says, says
from reprokit.runs.evidence import Raised
from reprokit.runs.model import Trial

_DISTINCTIVE = 6
"""A message with this many fixed words is known by them, where only a caller of its frames is shared."""
_WARNING = re.compile(r"(?m)^(\S.*?):\d+: \w*Warning: .*(\n  .*)?")
"""As Python shows one: the file, and below the message the line that caused it."""
_OF_THE_SURROUNDINGS = {"ImportError", "ModuleNotFoundError", "NameError", "FileNotFoundError", "OSError"}
"""A missing package or file raises these too, so the type alone proves nothing."""


def raised_as_quoted(trial: Trial, quoted: str) -> Raised | None:
    """The trial's exception, or a cause of it, that is the quoted one."""
    chain = [trial.error, *trial.error.causes] if trial.error else []
    return next((each for each in chain if is_quoted(each, quoted, each is trial.error)), None)


def is_quoted(raised: Raised, quoted: str, is_last: bool) -> bool:
    """A type alone is looked for only in the last of a chain."""
    name, message = split_error(quoted)
    if not name and quoted.startswith(f"{raised.type}:"):
        name, message = raised.type, quoted.partition(":")[2]
    if not fixed_words(message):
        is_telling = raised.type not in _OF_THE_SURROUNDINGS and not raised.is_at_an_import
        return name == raised.type and is_last and is_telling
    # A private class may go by a public name everywhere but in tracebacks, as NumPy's do.
    is_of_type = name in (None, raised.type) or f"{name}:" in raised.message or (name or "").startswith("_")
    return is_of_type and says(raised.message, message)


def is_plain(quoted: str) -> bool:
    return len(fixed_words(split_error(quoted)[1])) < 2


def comes_from(raised: Raised, frames: list[str], quoted: str) -> bool:
    ours = {(frame.function or "").rpartition(".")[2] for frame in raised.frames}
    ours |= set(re.findall(r", in (\w+)", raised.message))
    if not frames or not ours or frames[0] in ours:
        return True
    return len(fixed_words(quoted)) >= _DISTINCTIVE and bool(ours & {*frames} - {"main"})


def printed_in(output: str, quoted: str, uncaught: Raised | None) -> str | None:
    """Where the output has the error, as when the script catches and prints it."""
    (name, message), lines = split_error(quoted), output.split("\n")
    has_words = bool(fixed_words(message))
    for each in exceptions_in(output):
        is_uncaught = uncaught and any(each.type == own.type for own in [uncaught, *uncaught.causes])
        # A script that catches everything prints "Error:" of its own accord.
        is_labelled = each.type in ("Error", "Exception") and not each.frames
        if is_labelled and has_words:
            continue
        is_of_type = name in (None, each.type) and (has_words or name not in _OF_THE_SURROUNDINGS)
        if is_of_type and not (is_uncaught and each.frames) and says(each.message, message):
            return each.text
        lines[each.lines.start : each.lines.stop] = [""] * len(each.lines)
    is_telling = len(fixed_words(message)) >= (2 if name else 1)
    rest = "\n".join(lines)
    if name and not name.endswith("Warning"):
        rest = _WARNING.sub(lambda found: found[0] if _may_relay_an_error(found) else "", rest)
    return place_that_says(rest, message) if is_telling else None


def _may_relay_an_error(warning: re.Match[str]) -> bool:
    """A script may catch the error, and call `warn` with its message."""
    return "/lib/python" not in warning[1] and bool(re.search(r"\bwarn\((?![\"'])", warning[2] or ""))
