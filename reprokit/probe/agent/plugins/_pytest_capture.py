"""What pytest captures while a test runs. Only its end is kept, or a loop that prints or logs would seem to leak.

What a test can read back, through `capsys`, `caplog` or `recwarn`, stays whole.
"""

import warnings
from typing import Any

_MOST_KEPT = 16 << 10


class Capture:
    def __init__(self, config: Any) -> None:
        self._plugins = config.pluginmanager
        self._item: Any = None
        captured = getattr(self._plugins.get_plugin("capturemanager"), "_global_capturing", None)
        for name in ("out", "err"):
            stream: Any = getattr(getattr(captured, name, None), "tmpfile", None)
            if hasattr(stream, "getvalue"):
                _keep_the_end(stream)
        for name in ("report_handler", "caplog_handler"):
            handler = getattr(self._plugins.get_plugin("logging-plugin"), name, None)
            if handler:
                self._limit(handler, is_caplog=name == "caplog_handler")

    def begin(self, item: Any) -> None:
        """Called inside pytest's `catch_warnings`, which undoes it. A test's own `catch_warnings` still records."""
        self._item = item
        warnings.showwarning = lambda *args, **kwargs: None

    def forget_subtests(self) -> None:
        for reports in getattr(self._plugins.get_plugin("terminalreporter"), "stats", {}).values():
            while reports and hasattr(reports[-1], "context") and reports[-1].passed:
                reports.pop()

    def _limit(self, handler: Any, is_caplog: bool) -> None:
        def make_room(record: Any) -> bool:
            request = getattr(self._item, "_request", None)
            if not (is_caplog and "caplog" in getattr(request, "fixturenames", ())):
                del handler.records[:]
                _empty_if_full(handler.stream)
            return True

        handler.addFilter(make_room)


def _keep_the_end(stream: Any) -> None:
    write = stream.write

    def write_with_room(text: str) -> Any:
        _empty_if_full(stream.buffer)
        return write(text)

    stream.write = write_with_room


def _empty_if_full(stream: Any) -> None:
    if stream.tell() > _MOST_KEPT:
        stream.seek(0)
        stream.truncate()
