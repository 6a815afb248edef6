"""With no GPU, what PyTorch is asked to put on `cuda` stays on the CPU. `cuda.is_available()` stays false."""

import functools
from typing import Any

from ..wrapping import wrap
from .stage import StandInContext

_MAKERS = """
    arange as_tensor asarray empty empty_like empty_strided eye full full_like hann_window linspace load logspace
    normal ones ones_like rand rand_like randint randint_like randn randn_like randperm scalar_tensor
    sparse_coo_tensor sparse_csr_tensor tensor tril_indices triu_indices zeros zeros_like
"""
_METHODS = ("new_empty", "new_full", "new_ones", "new_tensor", "new_zeros")
_IDLE = ("synchronize", "set_device", "reset_peak_memory_stats", "reset_max_memory_allocated", "ipc_collect")


class _OnTheCpu:
    def __init__(self, stage: StandInContext, torch: Any) -> None:
        self._torch = torch
        self._declare = functools.partial(stage.declare, "cpu", "the CPU for `cuda`")

    def _device(self, given: Any) -> Any:
        is_named = isinstance(given, (str, self._torch.device)) and str(given).partition(":")[0] == "cuda"
        if not is_named and type(given) is not int:
            return given
        self._declare()
        return "cpu"

    def make(self, make: Any, *args: Any, **kwargs: Any) -> Any:
        for key in ("device", "map_location"):
            if key in kwargs:
                kwargs[key] = self._device(kwargs[key])
        return make(*args, **kwargs)

    def move(self, to: Any, moved: Any, *args: Any, **kwargs: Any) -> Any:
        return self.make(to, moved, *map(self._device, args[:1]), *args[1:], **kwargs)

    def choose(self, choose: Any, device: Any) -> Any:
        return choose(self._device(device))

    def stay(self, _: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
        self._declare()
        return tensor

    def describe(self, *args: Any, **kwargs: Any) -> str:
        self._declare()
        return "CPU"

    def idle(self, *args: Any, **kwargs: Any) -> None:
        self._declare()


def _patch(stage: StandInContext, torch: Any) -> None:
    if torch.cuda.is_available():
        return
    cpu = _OnTheCpu(stage, torch)
    makers = {name: getattr(torch, name) for name in _MAKERS.split() if hasattr(torch, name)}
    for owner, names, around in (
        (torch, makers, cpu.make),
        (torch, ["set_default_device"], cpu.choose),
        (torch.Tensor, _METHODS, cpu.make),
        (torch.Tensor, ["to"], cpu.move),
        (torch.nn.Module, ["to"], cpu.move),
        (torch.Tensor, ["cuda", "pin_memory"], cpu.stay),
        (torch.cuda, _IDLE, cpu.idle),
        (torch.cuda, ["get_device_name", "memory_summary"], cpu.describe),
    ):
        for name in names:
            if hasattr(owner, name):
                wrap(owner, name, around)
    # TorchScript knows its operators by the functions' identities.
    known = torch.jit._builtins
    for name, maker in makers.items():
        if known._find_builtin(maker):
            known._register_builtin(getattr(torch, name), known._find_builtin(maker))


def install(stage: StandInContext) -> None:
    stage.after_import("torch", functools.partial(_patch, stage))
