"""Counts PyTorch's optimizer steps where the training loop is a library's, as in Lightning or Transformers."""

import sys
from types import FrameType
from typing import Any, Optional

from .counting import Counters


def _seen_once(*_: object) -> None:
    """A frame takes no attribute of ours. Its `f_trace` can be a mark, and is called only under a tracer."""


def _seen_again(*_: object) -> None:
    """The mark from a frame's second step on."""


def count_optimizer_steps(counters: Counters) -> bool:
    """False while PyTorch is not loaded far enough, and for releases before 2.0, which have no such hook."""
    register, is_compiling = (
        getattr(sys.modules.get(module), "__dict__", {}).get(name)
        for module, name in (
            ("torch.optim.optimizer", "register_optimizer_step_post_hook"),
            ("torch.compiler", "is_compiling"),
        )
    )
    if not register:
        return False
    is_compiling = is_compiling or getattr(sys.modules.get("torch._utils"), "__dict__", {}).get(
        "is_compiling"
    )
    if not is_compiling:
        return False
    tick, root = counters.add("optimizer").tick, counters.root + "/"

    def after_step(*_: Any) -> None:
        if is_compiling():  # the compiler would break its graph at what follows
            return
        # The loop is a library's if one call from the case makes several steps.
        call = _call_from_the_case(sys._getframe(), root)
        if call is None:
            return
        if call.f_trace is None:
            call.f_trace = _seen_once
        elif call.f_trace is _seen_once:
            call.f_trace = _seen_again
            tick()
            tick()
        elif call.f_trace is _seen_again:
            tick()

    register(after_step)
    return True


def _call_from_the_case(frame: FrameType, root: str) -> Optional[FrameType]:
    """The frame that the innermost code of the case has called."""
    while frame.f_back:
        name = frame.f_back.f_code.co_filename
        if name.startswith(root) or not name.startswith(("/", "<")):
            return frame
        frame = frame.f_back
    return None
