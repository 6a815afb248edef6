"""The machine and its GPU, as the case sees them."""

import ctypes
import os
import re
from typing import Any, Dict, List, Optional

from .memory import read_table
from .processes import read_text


class _GpuMemory(ctypes.Structure):
    _fields_ = [("total", ctypes.c_ulonglong), ("free", ctypes.c_ulonglong), ("used", ctypes.c_ulonglong)]


class Nvml:
    """Whole-card counters. NVML names processes by the host's PIDs, so per-process ones miss in a container."""

    def __init__(self, library: ctypes.CDLL, cards: List[ctypes.c_void_p]) -> None:
        self._library = library
        self._cards = cards

    @classmethod
    def open(cls) -> "Optional[Nvml]":
        try:
            library = ctypes.CDLL("libnvidia-ml.so.1")
        except OSError:
            return None
        count = ctypes.c_uint()
        if library.nvmlInit_v2() or library.nvmlDeviceGetCount_v2(ctypes.byref(count)) or not count.value:
            return None
        cards = [ctypes.c_void_p() for _ in range(count.value)]
        failed = [
            library.nvmlDeviceGetHandleByIndex_v2(n, ctypes.byref(card)) for n, card in enumerate(cards)
        ]
        return None if any(failed) else cls(library, cards)

    def used(self) -> Optional[int]:
        return self._sum("used")

    def describe(self) -> Dict[str, Any]:
        name, driver = ctypes.create_string_buffer(96), ctypes.create_string_buffer(96)
        self._library.nvmlDeviceGetName(self._cards[0], name, len(name))
        self._library.nvmlSystemGetDriverVersion(driver, len(driver))
        count = "%d x " % len(self._cards) if len(self._cards) > 1 else ""
        return {
            "gpu_card": count + name.value.decode(),
            "gpu_driver": driver.value.decode(),
            "gpu_memory_bytes": self._sum("total"),
        }

    def _sum(self, field: str) -> Optional[int]:
        total = 0
        for card in self._cards:
            memory = _GpuMemory()
            if self._library.nvmlDeviceGetMemoryInfo(card, ctypes.byref(memory)):
                return None
            total += getattr(memory, field)
        return total


def describe(gpu: Optional[Nvml], cgroup_version: Optional[int]) -> Dict[str, Any]:
    system = re.search(r'^PRETTY_NAME="?([^"\n]+)', read_text("/etc/os-release"), re.MULTILINE)
    facts = {
        "os": system.group(1) if system else None,
        "kernel": os.uname().release,
        "architecture": os.uname().machine,
        "glibc": (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2] or None,
        "cores": len(os.sched_getaffinity(0)),
        "memory_bytes": read_table("/proc/meminfo").get("MemTotal"),
        "cgroup_version": cgroup_version,
    }
    return dict(facts, **(gpu.describe() if gpu else {}))
