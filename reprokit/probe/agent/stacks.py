"""Lets the supervisor see this process's stacks, at a crash or a hang. Nothing here runs until then."""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import faulthandler
import json
from types import FrameType
from typing import Optional

from . import tasks
from .board import Board
from .loop_state import LoopState

_DUMP_SIGNAL, _LOOP_SIGNAL, _WAIT_SIGNAL = _signal.SIGRTMAX - 3, _signal.SIGRTMAX - 4, _signal.SIGRTMAX - 5
_SIGNAL_STACK_BYTES = 256 << 10
_BUFFER_BYTES = 4096


class _SignalStack(ctypes.Structure):
    _fields_ = [("start", ctypes.c_void_p), ("flags", ctypes.c_int), ("size", ctypes.c_size_t)]


class StackAccess:
    """faulthandler writes to a socket with little room, so a crashed thread waits until the supervisor reads."""

    def __init__(self, board: Board, address: str) -> None:
        self._board = board
        self._loops = LoopState()
        self._is_answering = False
        self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
        self._socket.setsockopt(_socket.SOL_SOCKET, _socket.SO_SNDBUF, 1)
        self._socket.connect("\0" + address)
        self._descriptor = self._socket.fileno()
        faulthandler.enable(self._descriptor)
        faulthandler.register(_DUMP_SIGNAL, self._descriptor)
        _signal.signal(_LOOP_SIGNAL, self._answer)
        _signal.signal(_WAIT_SIGNAL, self._answer)

        libc = ctypes.CDLL(None)
        libc.mmap.restype = ctypes.c_void_p
        # Private, anonymous, and untouched until a crash, so it holds no memory. It outlives the interpreter.
        room = libc.mmap(None, ctypes.c_size_t(_BUFFER_BYTES + _SIGNAL_STACK_BYTES), 3, 0x22, -1, None)
        libc.sigaltstack(ctypes.byref(_SignalStack(room + _BUFFER_BYTES, 0, _SIGNAL_STACK_BYTES)), None)
        libc.backtrace((ctypes.c_void_p * 1)(), 1)  # its first call loads a library, which a crash could not
        self._greeting = {
            "descriptor": self._descriptor,
            "dump_signal": _DUMP_SIGNAL,
            "loop_signal": _LOOP_SIGNAL,
            "wait_signal": _WAIT_SIGNAL,
            "buffer": room,
            "backtrace": ctypes.cast(libc.backtrace, ctypes.c_void_p).value,
            "harmless": ctypes.cast(libc.getpid, ctypes.c_void_p).value,
        }
        self._send(self._greeting)
        board.after_fork.append(lambda: self._send(self._greeting))

    def _send(self, message: object) -> None:
        try:
            self._socket.send(json.dumps(message).encode())
        except OSError:  # the script has closed it
            return

    def _answer(self, number: int, frame: Optional[FrameType]) -> None:
        if self._is_answering:
            return
        self._is_answering = True
        try:
            self._send({"state": tasks.describe() if number == _WAIT_SIGNAL else self._loops.describe(frame)})
        except Exception as error:
            self._board.note_error(error)
        finally:
            self._is_answering = False

    def __del__(self) -> None:
        self._socket.detach()  # faulthandler uses it to the last
