"""The deadline and the listener, from threads other than the main one."""

import hashlib
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from reprokit import deadline, progress
from reprokit.cases.loading import load_case
from reprokit.cases.model import EnvironmentSpec
from reprokit.deadline import OutOfTime, cut_off_at
from reprokit.engines.choose import EngineChoice
from reprokit.environments import network
from reprokit.environments.resolve import resolve
from reprokit.threads import Pool
from reprokit.trials import budget
from reprokit.trials.plan import Plan
from reprokit.trials.runner import open_runner
from tests.support.index import source, wheel


def is_cut_off(work, seconds=0.2):
    """Each work here would wait for minutes, were it not."""

    def run():
        with cut_off_at(time.monotonic() + seconds):
            work()

    with ThreadPoolExecutor(1) as worker:
        return isinstance(worker.submit(run).exception(), OutOfTime)


def test_the_earliest_of_nested_deadlines_holds_and_only_in_its_block():
    with cut_off_at(time.monotonic() + 600):
        with (
            pytest.raises(OutOfTime),
            cut_off_at(time.monotonic() + 0.05),
            cut_off_at(time.monotonic() + 900),
        ):
            deadline.sleep(300)
        assert 300 < deadline.left() <= 600


def test_work_that_cannot_be_stopped_is_left_behind():
    never = threading.Event()
    assert is_cut_off(lambda: deadline.call(never.wait))
    never.set()


def test_cancelled_work_is_woken_and_ends_as_at_a_deadline():
    waiting, woken = threading.Event(), threading.Event()

    def wait():
        with deadline.stopping(woken.set):
            waiting.set()
            woken.wait()

    work = deadline.Background(lambda: deadline.call(wait))
    waiting.wait()
    work.cancel()
    with pytest.raises(KeyboardInterrupt):
        work.result()
    assert woken.is_set()


def test_work_side_by_side_is_cancelled_and_clears_up_when_one_fails():
    together, ended = threading.Barrier(2), []

    def work(name):
        together.wait()
        if name == "fails":
            raise ValueError
        try:
            while True:
                deadline.sleep(0.01)
        finally:
            ended.append(name)

    with pytest.raises(ValueError):
        list(deadline.as_they_end(work, ["fails", "waits", "never begins"], 2))
    assert ended == ["waits"]


def test_a_wait_for_a_file_lock_ends(tmp_path):
    with deadline.file_lock(tmp_path / "lock"):
        assert is_cut_off(deadline.file_lock(tmp_path / "lock").__enter__)


@pytest.mark.parametrize("answer", [b"", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart"])
def test_a_download_ends_and_leaves_no_part(tmp_path, monkeypatch, answer):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(network, "STALL_SECONDS", 600)
    digest = hashlib.sha256(b"x").hexdigest()

    def serve():
        with server.accept()[0] as client:
            client.sendall(answer)
            while client.recv(4096):
                pass

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/x.whl"
        assert is_cut_off(lambda: network.download(url, digest), seconds=1)
    assert {path.name for path in network.stored_path(digest).iterdir()} <= {".lock"}


def test_listeners_hear_their_own_helpers_and_no_others(capsys):
    together = threading.Barrier(2)

    def speak(word):
        heard = []
        with progress.listening(heard.append), Pool(1) as helper:
            together.wait()
            helper.submit(progress.warn, word).result()
            together.wait()
        progress.say("to nobody")
        return heard

    with ThreadPoolExecutor(2) as callers:
        assert list(callers.map(speak, "ab")) == [[progress.Warned("a")], [progress.Warned("b")]]
    assert capsys.readouterr() == ("", "")


def test_a_trial_ends_as_interrupted_and_leaves_nothing(engine, cli, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    case = load_case(str(cli.write("case.py", "import time\ntime.sleep(300)")))
    with open_runner(EngineChoice(engine), case, "run", []) as runner:
        runner.prepare.environment(case)
        assert is_cut_off(lambda: runner.trial(Plan(case, case.config.variants[0])), seconds=3)
    assert [trial.outcome for trial in runner.run.trials] == ["interrupted"]
    cli.pids.append(os.getpid())
    assert cli.leftovers(engine) == []


def test_a_build_ends_and_leaves_nothing(engine, cli, index):
    index.add("2020-01-01", source("slow", "1.0", {"setup.py": "", "slow.egg-info/requires.txt": ""}))
    index.add("2020-01-01", wheel("setuptools", "70.0", code="import time\ntime.sleep(300)"))
    index.add("2020-01-01", wheel("wheel", "0.40"))
    opened = EngineChoice(engine).open()
    lock = resolve(EnvironmentSpec(requirements=["slow"]), "python", opened.facts.platform)
    assert is_cut_off(lambda: opened.build(lock), seconds=5)
    cli.pids.append(os.getpid())
    assert (opened.find(lock), cli.leftovers(engine)) == (None, [])


def test_a_share_of_the_budget_stays_within_it_and_ends_only_work_that_is_enforced(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    with budget.until(100):
        with budget.share(1 / 4):
            assert budget.left() == 25
        with budget.share(1 / 4, least=500):
            assert budget.left() == 100
        with budget.share(0):
            deadline.check()
            with pytest.raises(deadline.OutOfTime), budget.enforced():
                pass
    assert budget.left() == float("inf")
