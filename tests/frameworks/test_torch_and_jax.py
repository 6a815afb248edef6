"""PyTorch and JAX from a flag or a report to a lock, on an index of made-up wheels."""

import contextvars

import pytest

from reprokit import frameworks
from reprokit.axes.projects import PackageReleases
from reprokit.cases.loading import load_case
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.overrides import Overrides
from reprokit.environments import python_packages
from reprokit.environments.lock import Lock, Package
from reprokit.environments.resolve import resolve, resolve_case
from reprokit.errors import InputError, ResolveError
from reprokit.experiments.bisect.starting import usual_package
from reprokit.experiments.run.matrix import cells_of
from reprokit.importing.importer import import_report
from tests.support.index import wheel


@pytest.fixture
def case(tmp_path):
    def make(source="", settings=""):
        (tmp_path / "case").mkdir(exist_ok=True)
        (tmp_path / "case/repro.py").write_text(source)
        (tmp_path / "case/case.toml").write_text(f"[environment]\n{settings}")
        return load_case(tmp_path / "case")

    return make


@pytest.fixture
def locked(case, index, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path / "cache"))
    python = Lock("linux-64", None, (Package("conda", "python", "3.12.1", "0" * 64),))
    monkeypatch.setattr(python_packages, "conda_lock", lambda *_: python)
    index.add("2020-01-01", wheel("numpy", "1.0"))
    for day, version in [("2024-01-01", "2.1.0"), ("2024-06-01", "2.2.0")]:
        for build in ("+cpu", "+cu118", "+cu121", "+rocm5.6"):
            index.add(day, wheel("torch", version + build))
    for month, version in enumerate(["0.3.0", "0.4.1", "0.4.2", "0.4.3", "0.4.4"], 1):
        index.add(f"2024-0{month}-01", wheel("jax", version, ["plugin; extra == 'cuda12'"]))
    index.add("2020-01-01", wheel("plugin", "1.0"))
    for day, version in [("2024-02-02", "0.4.1"), ("2024-03-02", "0.4.2"), ("2024-05-01", "0.4.4")]:
        index.add(day, wheel("jaxlib", version))

    def make(source="", **flags):
        applied = Overrides(**flags).apply(case(source))
        return contextvars.copy_context().run(resolve_case, applied, "linux-64").versions

    return make


@pytest.mark.parametrize(
    ("wanted", "requirement"),
    [
        ("2.1", "torch==2.1.*"),
        ("v2.1.0", "torch==2.1.0"),
        ("2.5.1+cpu", "torch==2.5.1+cpu"),
        (">=2.1", "torch>=2.1"),
        ("latest", "torch"),
        ("/w/torch-2.1.0-py3-none-any.whl", "/w/torch-2.1.0-py3-none-any.whl"),
    ],
)
def test_the_flag_stands_for_a_requirement(case, wanted, requirement):
    applied = Overrides(torch=wanted).apply(case("import torch", 'torch = "1.10"'))
    assert applied.config.environment.requirements == [requirement]
    assert usual_package(applied) == "torch"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"torch": "two"}, "not a PyTorch release"),
        ({"jax": "nightly"}, "an index of their own"),
        ({"torch": "torchvision-1.0-py3-none-any.whl"}, "not a wheel of PyTorch"),
        ({"torch": "2.1", "requirements": ["torch==2.2.0"]}, "twice"),
    ],
)
def test_a_bad_value_is_refused(case, flags, words):
    with pytest.raises(InputError, match=words):
        Overrides(**flags).apply(case())


def test_another_release_frees_the_add_ons_and_the_date(case):
    own = case("", 'torch = 1.10\nwith = ["torchvision==0.11.1", "scipy==1.7.0"]\nas_of = 2022-01-01')
    assert own.config.environment.requirements[0] == "torch==1.10.*"
    assert Overrides(torch="1.10").apply(own).config.environment.as_of is not None
    moved = Overrides(torch="2.1").apply(own).config.environment
    assert (moved.requirements, moved.as_of) == (["torchvision", "scipy==1.7.0", "torch==2.1.*"], None)


def test_the_build_suits_the_device(locked):
    assert locked("import torch") == {"numpy": "1.0", "torch": "2.2.0+cpu"}
    assert locked(torch="2.1")["torch"] == "2.1.0+cpu"
    assert locked(torch="2.1", gpu=True)["torch"] == "2.1.0+cu121"
    assert locked(torch="2.1.0+cu118")["torch"] == "2.1.0+cu118"


@pytest.mark.parametrize(
    ("packages", "build"),
    [
        ({"torch": "2.5.1+cpu"}, "for the CPU only"),
        ({"torch": "2.5.1+cu121"}, "for CUDA 12.1"),
        ({"torch": "2.5.1", "nvidia-cuda-runtime-cu12": "12.4.127"}, "the default one, for CUDA 12.4"),
    ],
)
def test_the_build_is_named(packages, build):
    assert frameworks.owner("torch").build_in(packages) == build


def test_jax_comes_with_its_own_jaxlib(locked):
    assert locked(jax="0.4.2") == {"jax": "0.4.2", "jaxlib": "0.4.2"}  # which came out a day later
    assert locked(jax="0.4.3")["jaxlib"] == "0.4.2"
    assert locked(jax="0.4.2", requirements=["jaxlib==0.4.1"])["jaxlib"] == "0.4.1"
    with pytest.raises(ResolveError, match=r"no jaxlib for JAX 0\.3\.0") as refused:
        locked(jax="0.3")
    assert "JAX 0.4.1" in refused.value.advice


def test_a_range_has_each_release_that_can_run_once(locked, case):
    def labels(**flags):
        return [cell.label for cell in cells_of(case(), Overrides(**flags))]

    assert labels(torch="2.0..2.2") == ["PyTorch 2.1.0", "PyTorch 2.2.0"]
    assert labels(jax="..0.4.2") == ["JAX 0.4.1", "JAX 0.4.2"]
    pinned = case("", 'with = ["jax==0.4.1", "jaxlib==0.4.1"]')
    moved = PackageReleases.named("jax", pinned).pinned(pinned, "0.4.4")
    assert resolve_case(moved, "linux-64").versions["jaxlib"] == "0.4.4"


@pytest.mark.parametrize(
    ("packages", "back_end"),
    [(["keras", "jax"], "jax"), (["keras", "torch"], "torch"), (["keras", "torch", "tensorflow-cpu"], None)],
)
def test_keras_takes_the_only_back_end_that_is_installed(packages, back_end):
    assert frameworks.variables(dict.fromkeys(packages, "3.0")).get("KERAS_BACKEND") == back_end


def imported(tmp_path, code, words):
    (tmp_path / "issue.md").write_text(f"Memory leak\n\n```python\n{code}\n```\n\n{words}\n")
    return import_report(str(tmp_path / "issue.md"))


@pytest.mark.parametrize(
    ("code", "words", "back_end"),
    [
        ("import keras\nimport tensorflow as tf", "It grows on the JAX backend.", "jax"),
        ("import keras\nimport tensorflow as tf", "I run it as `KERAS_BACKEND=torch python a.py`.", "torch"),
        ("import keras", 'My keras.json has "backend": "torch".', "torch"),
        ("from tensorflow import keras", "I have not tried the JAX backend.", None),
    ],
)
def test_keras_follows_the_reports_back_end(tmp_path, code, words, back_end):
    environment = imported(tmp_path, f"{code}\nkeras.Sequential()", words).case.config.environment
    assert environment.env.get("KERAS_BACKEND") == back_end
    assert back_end is None or back_end in environment.requirements


OLD_FORM = """### What jax/jaxlib version are you using?

{}

### Which accelerator(s) are you using?

GPU

### Additional system info?

1.26.0 3.10.12 | packaged by conda-forge | uname_result(system='Darwin', node='mine')
"""
PRINTED = """### System info (python version, jaxlib version, accelerator, etc.)

```
jax:    0.4.26
jaxlib: 0.4.25
numpy:  1.26.0
python: 3.10.12 (main, Nov  6 2024, 20:22:13) [GCC 11.4.0]
device info: NVIDIA A100-SXM4-40GB-8, 8 local devices"
platform: uname_result(system='Darwin', node='mine')
```"""


@pytest.mark.parametrize(
    ("words", "gpu"),
    [
        (OLD_FORM.format("0.4.26, 0.4.25"), "GPU"),
        (OLD_FORM.format("jaxlib v0.4.25+cuda12.cudnn89; jax v0.4.26"), "GPU"),
        (PRINTED, "NVIDIA A100-SXM4-40GB"),
    ],
)
def test_jaxs_forms(tmp_path, words, gpu):
    report = imported(tmp_path, "while True:\n    jax.jit(jnp.sin)(1.0)", words)
    config = report.case.config
    assert config.environment.requirements == ["jax==0.4.26", "jaxlib==0.4.25"]
    assert (report.python, report.gpu, config.reporter.environment["OS"]) == ("3.10", gpu, "macOS")
    assert "import jax.numpy as jnp" in report.case.source
    assert (
        imported(tmp_path, "import jax, jaxlib\nwhile True:\n    jax.jit(abs)(1.0)", words).library == "jax"
    )


def test_collect_env_pins_what_goes_with_pytorch(tmp_path):
    words = """### Versions

PyTorch version: 2.0.1+cu117
CUDA used to build PyTorch: 11.7
Python version: 3.10.9 (main, Mar  1 2023, 18:23:06) [GCC 11.2.0] (64-bit runtime)
[pip3] numpy==1.24.4
[pip3] torchvision==0.15.2+cu117
"""
    report = imported(tmp_path, "import torchvision\nwhile True:\n    torchvision.models.resnet18()", words)
    assert set(report.case.config.environment.requirements) == {
        "torch==2.0.1",
        "torchvision==0.15.2",
        "numpy==1.24.4",
    }


def test_a_jax_with_no_cuda_extra_is_never_installed_for_a_gpu_without_cuda(locked, index):
    index.add("2024-07-01", wheel("jax", "0.4.20", ["libraries; extra == 'cuda12_pip'"]))
    index.add("2024-08-01", wheel("jax", "0.4.22", ["plugin; extra == 'cuda12'"]))
    index.add("2024-08-01", wheel("jaxlib", "0.4.22"))
    for package in [("jaxlib", "0.4.20"), ("jaxlib", "0.4.20+cuda12.cudnn89"), ("libraries", "1.0")]:
        index.add("2024-07-01", wheel(*package))
    with pytest.raises(ResolveError, match="no CUDA build"):
        locked(requirements=["jax==0.4.20"], gpu=True)
    assert locked("import jax", gpu=True) == {"jax": "0.4.22", "jaxlib": "0.4.22", "plugin": "1.0"}
    assert "libraries" in locked(requirements=["jax==0.4.20", "jaxlib==0.4.20+cuda12.cudnn89"], gpu=True)


@pytest.mark.engine
def test_a_jaxlib_that_the_index_deleted_comes_from_conda_forge():
    spec = EnvironmentSpec(requirements=["jax==0.3.17"])
    lock = resolve(spec, "python", "linux-64")
    assert [(each.kind, each.name, each.version) for each in lock.rebuilt] == [("conda", "jaxlib", "0.3.15")]
    assert (lock.versions["jaxlib"], lock.as_of.year) == ("0.3.15", 2022)
    assert "numpy" not in {each.name for each in lock.of_kind("conda")}
