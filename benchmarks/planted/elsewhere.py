"""elsewhere.py WHERE SIZE: 300 steps that each put SIZE bytes somewhere other than the process's own heap."""

import mmap
import multiprocessing
import os
import sys
import time

where, size = sys.argv[1], int(sys.argv[2])
kept = []


def serve(pipe):
    while pipe.recv():
        kept.append(b"x" * size)
        pipe.send(True)


def child():
    ours.send(True)
    ours.recv()


def shared():
    kept.append(mmap.mmap(-1, size))
    kept[-1].write(b"x" * size)


def page_cache():
    with open("data.bin", "ab") as file:
        file.write(b"x" * size)


def brief_children():
    if os.fork() == 0:
        kept.append(b"x" * size)
        os._exit(0)
    os.wait()


if __name__ == "__main__":
    if where == "child":
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    for _ in range(300):
        globals()[where]()
        time.sleep(0.01)
