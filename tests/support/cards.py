"""A fake NVIDIA card."""

import subprocess

from filelock import FileLock

from reprokit import paths

FAKE_NVML = r"""
#include <stdio.h>
#include <string.h>
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **card) { *card = (void *)1; return 0; }
int nvmlDeviceGetName(void *card, char *name, unsigned size) { strcpy(name, "Fake Card"); return 0; }
int nvmlSystemGetDriverVersion(char *version, unsigned size) { strcpy(version, "1.2.3"); return 0; }
int nvmlDeviceGetMemoryInfo(void *card, unsigned long long *memory) {
    static unsigned long long used;
    memory[0] = 16ULL << 30;
    memory[2] = used += 2 << 20;
    return 0;
}
"""


def fake_nvml(folder):
    library = folder / "libnvidia-ml.so.1"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=FAKE_NVML.encode(), check=True
    )
    return library


def alone():
    """Held by a test that gives the engine a card, and by one that needs it to have none."""
    return FileLock(paths.cache("listings") / "card.lock")
