"""The bars and rows that a terminal shows under the lines of progress, for as long as their work goes on."""

import sys
import time
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from reprokit.progress import Advanced, Event, Over, Rows, TrialEnded, TrialSampled
from reprokit.text import printable
from reprokit.units import format_duration

_FRAMES_A_SECOND = 4  # drawing takes processor time from the trial
_BRIEF_SECONDS = 0.5
"""Work that ends sooner than this is never drawn, or every small download would flicker by."""
_BAR_WIDTH = 16
_STYLES = {"running": "bold cyan", "waiting": "dim"}

_Shown = Advanced | Rows | TrialSampled


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True)
        self._shown: dict[tuple[str, int], tuple[float, _Shown]] = {}
        self.live: Live | None = None
        self._is_closed = False

    def line(self, text: str) -> None:
        self._console.print(Text(text), soft_wrap=True)

    def update(self, event: Event) -> None:
        match event:
            case Advanced() | Rows():
                self._show(("work", event.key), event)
            case TrialSampled():
                self._show(("trial", event.number), event)
            case Over():
                self._hide(("work", event.key))
            case TrialEnded():
                self._hide(("trial", event.number))

    def close(self) -> None:
        self._is_closed = True
        self._stop()

    def _show(self, key: tuple[str, int], event: _Shown) -> None:
        began = self._shown[key][0] if key in self._shown else time.monotonic()
        self._shown[key] = began, event
        if not self.live and not self._is_closed and not self._console.is_dumb_terminal:
            self.live = Live(
                console=self._console,
                get_renderable=lambda: Group(*self._frame()),
                refresh_per_second=_FRAMES_A_SECOND,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            self.live.start()

    def _hide(self, key: tuple[str, int]) -> None:
        self._shown.pop(key, None)
        if not self._shown:
            self._stop()

    def _stop(self) -> None:
        if self.live:
            self.live.stop()
            self.live = None

    def _frame(self) -> Iterator[RenderableType]:
        now = time.monotonic()
        for began, event in list(self._shown.values()):
            if now - began < _BRIEF_SECONDS:
                continue
            if isinstance(event, Rows):
                yield _rows(event)
            elif isinstance(event, Advanced):
                figures = f"{event.amount}, {format_duration(round(now - began))}"
                yield self._bar(event.done, event.total, event.title, figures)
            else:
                yield self._bar(event.held_bytes, event.limit_bytes, event.title, event.figures)

    def _bar(self, done: int, total: int | None, title: str, figures: str) -> RenderableType:
        """Where the line is too long, the title is cut and the figures stay."""
        name = _text(title, "bold")
        name.truncate(max(10, self._console.width - _BAR_WIDTH - len(figures) - 3), overflow="ellipsis")
        line = Table.grid(padding=(0, 1))
        line.add_column(width=_BAR_WIDTH)
        line.add_column(no_wrap=True)
        line.add_row(ProgressBar(total, done, _BAR_WIDTH), Text.assemble(name, " ", figures))
        return line


def _rows(event: Rows) -> RenderableType:
    width = max((len(name) for name, _ in event.rows), default=0)
    lines = [_text(f"{name:{width}}  {state}", _STYLES.get(state, "")) for name, state in event.rows]
    return Padding(Group(*lines), (1, 0, 0, 2))


def _text(text: str, style: str) -> Text:
    """One line. A title comes from a stranger, so it is never read as markup or as terminal codes."""
    return Text(printable(text).replace("\n", " "), style, no_wrap=True, overflow="ellipsis")
