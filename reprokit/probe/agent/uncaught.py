"""An exception, as a note."""

import os
from itertools import islice
from typing import Any, Dict, List, Optional

_AGENT = os.path.dirname(__file__)
_MOST_CAUSES = 4
_MOST_CHARACTERS = 4000
_FRAMES_AT_EACH_END = 20


def describe(error: BaseException) -> List[Dict[str, Any]]:
    """The exception, then what it was raised from or during."""
    chain: List[BaseException] = []
    link: Optional[BaseException] = error
    while link is not None and len(chain) <= _MOST_CAUSES and not any(link is each for each in chain):
        chain.append(link)
        link = link.__cause__ if link.__suppress_context__ else link.__context__
    return [_one(each) for each in chain]


def _one(error: BaseException) -> Dict[str, Any]:
    kind = type(error)
    frames = []
    trace = error.__traceback__
    while trace:
        code = trace.tb_frame.f_code
        if not code.co_filename.startswith(_AGENT):
            frames.append((code.co_filename, trace.tb_lineno, code.co_name))
        trace = trace.tb_next
    del frames[_FRAMES_AT_EACH_END:-_FRAMES_AT_EACH_END]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno, "<module>"))
    message = error.msg if isinstance(error, SyntaxError) and error.msg else str(error)
    if len(message) > _MOST_CHARACTERS:  # some libraries put the point last
        message = message[: _MOST_CHARACTERS // 2] + "\n...\n" + message[-_MOST_CHARACTERS // 2 :]
    return {
        "type": kind.__name__,
        "module": kind.__module__,
        "bases": [base.__name__ for base in kind.__mro__[1:-1]],
        "message": message,
        "frames": [[path, line, name, _source(path, line)] for path, line, name in reversed(frames)],
    }


def _source(path: str, line: Optional[int]) -> str:
    """Not by `linecache`, which imports modules when it is called."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return next(islice(file, (line or 0) - 1, None), "").strip()[:200]
    except (OSError, ValueError):
        return ""
