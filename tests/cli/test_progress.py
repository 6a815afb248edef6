"""What a log and a terminal show while work goes on."""

import io
import time

from reprokit import progress
from reprokit.cases.model import Limits
from reprokit.cli import live, printing
from reprokit.trials.pace import Pace
from reprokit.units import GIB, MIB
from tests.support.cli import wait_until


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_log_gets_plain_lines_and_a_sign_of_life_after_a_silence(capsys, monkeypatch):
    with progress.listening(printing.Printer()), progress.bar("Downloading", 4 * MIB, "bytes") as advance:
        progress.say("Building")
        advance(MIB)
        later = time.monotonic() + 60
        monkeypatch.setattr(printing.time, "monotonic", lambda: later)
        advance(2 * MIB)
        advance(3 * MIB)
    assert capsys.readouterr().err == "Building\nDownloading: 2 MiB of 4 MiB\n"


def test_a_terminal_gets_bars_and_rows_in_which_titles_stay_text(monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(live, "_BRIEF_SECONDS", 0)
    with (
        progress.listening(printing.Printer()),
        progress.bar("Building", 41, "packages") as advance,
        progress.rows("Latest issues") as show,
    ):
        advance(3)
        show([("7", "[red]title\x1b[2J")])
        wait_until(lambda: "[red]title" in screen.getvalue())
    assert "3 of 41 packages" in screen.getvalue()
    assert "\x1b[2J" not in screen.getvalue()
    assert "\x1b[?25h" in screen.getvalue()  # the cursor is back


def test_a_trials_bar_keeps_its_prefix_and_all_its_figures(monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(live, "_BRIEF_SECONDS", 0)
    display = live.Display()
    with progress.listening(display.update), progress.prefixed("7: "):
        progress.sampled((1, "reported", None), 1, MIB, GIB, "long " * 30, "held: 1 MiB")
    try:
        wait_until(lambda: "held: 1 MiB" in screen.getvalue())
    finally:
        display.close()
    assert "7: long" in screen.getvalue()


def test_a_trial_shows_its_steps_memory_rate_and_time_left():
    pace = Pace(Limits(memory=GIB, timeout=600))
    for second in range(11):
        text = pace.after({"t": second, "held": (100 + 20 * second) * MIB, "loop_4": 100 * second})
    assert text == "step 1,000, 300 MiB, +205 KiB a step, full in 36 s"
