"""Call a compiled function on arrays of ever new lengths, and clear JAX's caches after each call."""

import os
import sys
import time

import jax
import numpy as np

CALLS = int(os.environ.get("CALLS", "200"))


@jax.jit
def energy(signal):
    return (signal * signal).sum()


for call in range(CALLS):  # reprokit: step
    signal = np.ones(1 + call, np.float32)
    if "--numpy" in sys.argv:
        (signal * signal).sum()
    else:
        energy(signal).block_until_ready()
    jax.clear_caches()
    time.sleep(0.01)  # in place of other work
