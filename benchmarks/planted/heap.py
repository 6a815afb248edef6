"""heap.py SHAPE STEPS SIZE: a loop of about three seconds whose heap takes the named shape."""

import ctypes
import functools
import mmap
import random
import sys
import time

shape, steps, size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
MIB = 1024**2
random.seed(1)
kept, garbage = [], []
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


def block(length):
    return b"x" * length


def leak(step):
    kept.append(block(size))


def small_objects(step):
    # With its place in the list, each object costs `size` bytes, if size is 8 above a multiple of 16.
    kept.append(block(size - 8 - sys.getsizeof(b"")))


def native(step):
    # malloc adds 8 bytes and rounds up to 16.
    ctypes.memset(libc.malloc(size - 8), 1, size - 8)


def stairs(step):
    if step % (steps // 20) == 0:
        kept.append(block(size * (steps // 20)))


def random_sizes(step):
    kept.append(block(random.randrange(2 * size)))


def mapped(length):
    # Unlike malloc's blocks, a mapping goes back when freed, so fragmentation adds nothing to the leak.
    memory = mmap.mmap(-1, length, mmap.MAP_PRIVATE)
    memory[:: mmap.PAGESIZE] = b"x" * (length // mmap.PAGESIZE)
    return memory


def sawtooth(step, teeth=10):
    garbage.append(mapped(MIB // 2))
    if step % (steps // teeth) == 0:
        garbage.clear()


def long_teeth(step):
    sawtooth(step, 3)


def leak_under_sawtooth(step):
    leak(step)
    sawtooth(step)


def leak_among_garbage(step):
    leak(step)
    garbage.append(block(MIB // 2))
    if step % (steps // 10) == 0:
        garbage.clear()


def temporaries(step):
    garbage[:] = [block(random.randrange(1, 12) * MIB)]


def leak_under_temporaries(step):
    leak(step)
    temporaries(step)


def cache(step, share=0.3):
    if step < share * steps:
        kept.append(block(MIB // 2))


def late_cache(step):
    cache(step, 0.75)


def leak_behind_cache(step):
    leak(step)
    cache(step)


@functools.cache
def lookup(key):
    return block(size)


def random_keys(step):
    lookup(random.randrange(steps // 8))


def queue(step):
    leak(step)
    del kept[: -steps // 2]


def jump(step, share=0.5):
    if step == int(share * steps):
        leak(step)


def late_jump(step):
    jump(step, 0.85)


def spike(step):
    jump(step, 0.7)
    if step == int(0.8 * steps):
        kept.clear()


def cycles(step):
    node = [block(size)]
    node.append(node)
    garbage[:] = [[] for _ in range(20)]


def flat(step):
    block(size)


def shrinking(step):
    if step == 0:
        kept.extend([block(size) for _ in range(steps)])
    kept.pop()


work = globals()[shape]
pauses = min(steps, 300)
for step in range(steps):
    work(step)
    if step % (steps // pauses) == 0:
        time.sleep(3 / pauses)
