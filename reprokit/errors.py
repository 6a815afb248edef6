"""Every error a user can meet, with its advice and exit code."""

import difflib
import errno
from collections.abc import Iterable


class ReprokitError(Exception):
    """A failure that is shown as a cause and a fix, with no traceback."""

    exit_code = 3

    def __init__(self, message: str, advice: str) -> None:
        super().__init__(message, advice)
        self.message = message
        self.advice = advice

    def __str__(self) -> str:
        return self.message

    @property
    def cause(self) -> str:
        """The message without the log that may follow it, as a clause."""
        return self.message.partition("\n")[0].rstrip(":.")


class InputError(ReprokitError):
    """An option, a case or a report is wrong."""

    exit_code = 2


class ResolveError(InputError):
    """No environment fits what was asked for."""


class NewerFormatError(InputError):
    """A file comes from a later release of reprokit."""

    def __init__(self, what: str, found: int, known: int) -> None:
        super().__init__(
            f"{what} has format {found}, and this reprokit reads formats up to {known}.",
            "Upgrade reprokit. The file was left as it is.",
        )

    def __reduce__(self) -> tuple[type[InputError], tuple[str, str]]:
        return InputError, (self.message, self.advice)


class EngineError(ReprokitError):
    """The engine is missing, refused a request, or cannot enforce a limit."""


class BuildError(ReprokitError):
    """An environment could not be installed, or a case's set-up failed in it."""


class GpuError(ReprokitError):
    """A GPU was asked for and cannot be had."""


class NetworkError(ReprokitError):
    """An index, a registry or a tracker did not answer as it should."""


class DiskError(ReprokitError):
    """A file could not be read or written."""


def from_system(error: OSError) -> ReprokitError:
    where = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskError(
            f"The disk is full{where}.", "Free some space: try `reprokit clean`. Finished trials are kept."
        )
    return DiskError(
        f"{error.strerror or error}{where}.",
        "Check that path and its permissions. REPROKIT_RUNS and REPROKIT_CACHE move reprokit's own folders.",
    )


def suggestion(word: str, known: Iterable[str]) -> str:
    """Advice for a misspelt name: the nearest known one, or else all of them."""
    names = list(known)
    close = difflib.get_close_matches(word.lower(), names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."
