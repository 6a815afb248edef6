"""forms.py FORM SIZE: the ways in which a script arranges its loops. Each step keeps SIZE bytes."""

import asyncio
import sys
import threading
import time

form, size = sys.argv[1], int(sys.argv[2])
kept = []


def step():
    if size:
        kept.append(b"x" * size)
    time.sleep(0.01)


def endless():
    while True:
        step()


def epochs():
    for _epoch in range(3):
        for _ in iter([None] * 100):
            step()


def inner_work():
    for _ in range(250):
        step()
        total = 0
        for number in range(5000):
            total += number


def after_loading():
    data = []
    for _ in range(100):
        data.append(b"x" * 1024**2)
        time.sleep(0.015)
    for _ in range(200):
        step()


def then_freed():
    for _ in range(250):
        step()
    while kept:
        kept.pop()
    time.sleep(0.5)


def thread():
    threading.Thread(target=inner_work).start()


async def handle_requests():
    for _ in range(300):
        step()
        await asyncio.sleep(0)


def coroutine():
    asyncio.run(handle_requests())


globals()[form]()
