"""The count of the errors that a script swallows."""


def test_counting_caught_errors_leaves_marks_waits_and_forward_alone(run):
    result = run("""
        import time
        def forward():
            try: time.absent
            except Exception: pass
        for _ in range(3):
            try: time.sleep(-1)
            except Exception:
                tries = 1
                # reprokit: step
        forward()
    """)
    assert result.loops == {"loop_5": 3, "mark": 3}
    assert [note["waits"] for note in result.notes if note.get("key") == "loop_5"] == ["only"]
    caught = [(note["line"], note["times"]) for note in result.notes if note["kind"] == "caught"]
    assert caught == [("script.py:7", 1), ("script.py:7", 2)]


def test_errors_are_counted_in_suppress_and_in_futures(run):
    result = run("""
        import asyncio, concurrent.futures, contextlib, logging, multiprocessing.pool
        with contextlib.suppress(Exception): int("x")
        with contextlib.suppress(KeyError): {}[0]
        with concurrent.futures.ThreadPoolExecutor(1) as pool: pool.submit(len, 5)
        with multiprocessing.pool.ThreadPool(1) as pool: pool.apply_async(divmod, (1, 0)).wait()
        async def fail(kind): raise kind
        async def main():
            await asyncio.gather(fail(EOFError), fail(TimeoutError), return_exceptions=True)
            asyncio.ensure_future(fail(IndexError))
            await asyncio.sleep(0)
        logging.disable(logging.ERROR)
        asyncio.new_event_loop().run_until_complete(main())
        with contextlib.suppress(KeyError):
            print("The traceback of an error that passes is as it was.")
            [][0]
    """)
    caught = {note["type"]: note["line"] for note in result.notes if note["kind"] == "caught"}
    in_futures = dict.fromkeys(["TypeError", "ZeroDivisionError", "EOFError", "IndexError"])
    assert caught == {"ValueError": "script.py:2", **in_futures}
