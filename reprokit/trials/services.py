"""The S3 service: a job of its own, outside the case's limit, on a loopback that the case shares."""

import contextlib
import socket
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from reprokit import frameworks
from reprokit.cases.model import Limits, S3Service
from reprokit.engines.base import Engine, Environment, Job, Running
from reprokit.errors import BuildError, ResolveError
from reprokit.trials.jobs import Task, supervised, wait_for
from reprokit.units import GIB

S3_PORT = 9000
_SECONDS_TO_START = 120


@dataclass(frozen=True)
class Service:
    running: Running
    variables: dict[str, str]
    """What points the case's S3 clients at it."""
    ended: threading.Event


def require_s3_support(packages: dict[str, str]) -> None:
    for framework in frameworks.installed(packages):
        needed = framework.s3_package
        if needed and needed not in packages and not _has_own_client(framework, packages):
            last = [row.name for row in framework.series.values() if row.s3][-1]
            raise ResolveError(
                f"{framework.title} {framework.version_in(packages)} cannot read from S3: it has no matching {needed}.",
                f"Use a release up to {last}, or a variant with `services = false`.",
            )


def _has_own_client(framework: frameworks.Framework, packages: dict[str, str]) -> bool:
    series = framework.s3_package and framework.series_of(framework.version_in(packages) or "")
    return bool(series and series.s3 == "built-in")


@contextlib.contextmanager
def s3_service(engine: Engine, server: Environment, client: Job, settings: S3Service) -> Iterator[Service]:
    port = S3_PORT if engine.facts.sandboxed else _free_port()
    limits = Limits(
        memory=min(2 * GIB, engine.facts.memory_bytes), timeout=client.limits.timeout + _SECONDS_TO_START
    )
    job = Job(server, limits, data=client.data)
    task = Task("s3_server.py", own_script=True, args=[str(port), settings.bucket], messages=["serving S3"])
    with supervised(engine, job, task) as running:
        if problem := wait_for(running, job, until_message=True):
            raise BuildError(
                f"The S3 service did not start. {problem}", "Try again; if need be, with less data."
            )
        ended = threading.Event()

        def drain() -> None:
            with contextlib.suppress(OSError, ValueError):  # its pipe closes when the trial is over
                deque(running.output(), maxlen=0)
            ended.set()

        threading.Thread(target=drain, daemon=True).start()
        yield Service(running, s3_variables(client.environment.packages, port), ended)


def s3_variables(packages: dict[str, str], port: int) -> dict[str, str]:
    address = f"127.0.0.1:{port}"
    # A built-in client wants no scheme. The others ignore S3_USE_HTTPS, so they need one.
    is_built_in = any(_has_own_client(each, packages) for each in frameworks.installed(packages))
    return {
        "S3_ENDPOINT": address if is_built_in else f"http://{address}",
        "S3_USE_HTTPS": "0",
        "S3_VERIFY_SSL": "0",
        "AWS_ENDPOINT_URL": f"http://{address}",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "reprokit",
        "AWS_SECRET_ACCESS_KEY": "reprokit",
    }


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
