"""The bundled cases that fit CI's time, with real TensorFlow."""

import json

import pytest

from reprokit.cases.loading import load_case
from reprokit.engines.base import Job
from reprokit.engines.choose import EngineChoice
from reprokit.environments.resolve import resolve_case
from reprokit.frameworks.tensorflow import TENSORFLOW
from reprokit.trials.jobs import Task, supervised, wait_for
from reprokit.trials.preparation import GPU_CHECK, gpu_check

pytestmark = [pytest.mark.engine, pytest.mark.tensorflow]


@pytest.mark.on_docker
def test_cache_s3_from_run_to_report(cli):
    variants = ["--variant", "reported", "--variant", "no-cache"]
    run = cli.json("run", "cache_s3", "--tf", "2.8", *variants, "--check")
    bug, control = run["trials"]
    assert (run["reproduced"], bug["outcome"], control["outcome"]) == (True, "oom", "completed")
    assert bug["growth_bytes_per_step"] == pytest.approx(262_000, rel=0.1)
    assert control["growth_bytes_per_step"] < 0.05 * bug["growth_bytes_per_step"]
    assert cli.leftovers(bug["engine"]) == []
    assert bug["packages"]["tensorflow-cpu"] == "2.8.4"
    assert "2.8.4" in cli("report").stdout
    assert json.loads(cli("report", "--format", "json").stdout) == run


def test_tfjs_generator_meets_its_expectations(cli):
    assert cli.json("run", "tfjs_generator", "--check")["trials"][0]["tensors"]["verdict"] == "growing"


@pytest.mark.on_docker
def test_a_cpu_build_of_tensorflow_fails_the_gpu_check():
    case, engine = load_case("cache_s3"), EngineChoice().open()
    job = Job(
        engine.build(resolve_case(case, engine.facts.platform)), case.config.limits, gpu_check(TENSORFLOW)
    )
    with supervised(engine, job, Task(GPU_CHECK)) as running:
        assert "This build of TensorFlow has no CUDA in it" in wait_for(running, job)
