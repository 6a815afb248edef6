"""Showing progress on stderr."""

import sys
import threading
import time
from typing import TYPE_CHECKING

from reprokit.progress import Advanced, Event, Status, TrialSampled, Warned
from reprokit.text import printable

if TYPE_CHECKING:
    from reprokit.cli.live import Display

_QUIET_SECONDS = 30


class Printer:
    """A terminal gets bars under the lines. Anything else gets plain lines. A warning is shown once."""

    def __init__(self, only_warnings: bool = False) -> None:
        self._only_warnings = only_warnings
        self._warned: set[str] = set()
        self._display: Display | None = None
        self._printed_at = time.monotonic()
        self._lock = threading.RLock()

    def __call__(self, event: Event) -> None:
        if self._only_warnings and not isinstance(event, Warned):
            return
        with self._lock:
            is_passing = isinstance(event, Status | TrialSampled)
            if is_passing and not self._display and sys.stderr.isatty():
                from reprokit.cli.live import Display  # rich is slow to import

                self._display = Display()
            if self._display:
                self._display.update(event)
            if isinstance(event, Warned):
                if event.text not in self._warned:
                    self._warned.add(event.text)
                    self._line(f"warning: {event.text}")
            elif not is_passing or self._is_sign_of_life(event):
                self._line(event.text)

    def close(self) -> None:
        """Give the terminal back, whatever is still at work."""
        with self._lock:
            if self._display:
                self._display.close()

    def _is_sign_of_life(self, event: Event) -> bool:
        """Whether a log has been silent for so long that it should show a passing state."""
        is_silent = time.monotonic() - self._printed_at >= _QUIET_SECONDS
        has_bars = self._display and self._display.live
        return is_silent and isinstance(event, Advanced | TrialSampled) and not has_bars

    def _line(self, text: str) -> None:
        self._printed_at = time.monotonic()
        if self._display:
            self._display.line(printable(text))
        else:
            print(printable(text), file=sys.stderr, flush=True)
