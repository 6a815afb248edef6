"""From a spec to a lock. The interpreters come from the shipped locks, and packages from an index on loopback."""

import datetime

import pytest

from reprokit import frameworks, paths
from reprokit.cases.loading import bundled_cases, load_case
from reprokit.cases.model import EnvironmentSpec
from reprokit.environments.cuda import cuda_named
from reprokit.environments.lock import parse_lock
from reprokit.environments.resolve import resolve, resolve_case
from reprokit.errors import InputError, NewerFormatError
from reprokit.frameworks.tensorflow import TENSORFLOW
from tests.support.index import wheel

NEWEST = "9.0.0"


def tags(*pythons):
    return [f"cp{python}-cp{python}-manylinux2014_x86_64" for python in pythons]


@pytest.fixture(autouse=True)
def published(index, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", index.url)
    monkeypatch.setenv("NPM_CONFIG_REGISTRY", index.url)
    releases = [
        ("2022-09-06", "2.10.0", tags(39, 310)),
        ("2022-11-16", "2.10.1", tags(39, 310)),
        ("2026-01-01", NEWEST, tags(312)),
        ("2026-02-01", "9.1.0rc0", tags(312)),
    ]
    for day, version, wheels in releases:
        for name in ("tensorflow", "tensorflow_cpu"):
            for tag in wheels:
                index.add(day, wheel(name, version, ["protobuf"], tag=tag))
    for day in ("2026-03-01", "2026-03-02"):
        index.add(day, wheel("tf_nightly", f"9.2.0.dev{day.replace('-', '')}", tag=tags(312)[0]))
    index.add("2022-01-01", wheel("protobuf", "3.19"))
    index.add("2022-10-01", wheel("protobuf", "4.0"))
    index.add("2023-06-01", wheel("lib", "1.0", ["protobuf"], tag=tags(39)[0]))


def locked(**spec):
    return resolve(EnvironmentSpec(**spec), "python", "linux-64")


@pytest.mark.parametrize(
    ("tf", "name", "version", "python"),
    [
        ("2.10", "tensorflow-cpu", "2.10.1", "3.9."),
        ("2.10.0", "tensorflow-cpu", "2.10.0", "3.9."),
        ("latest", "tensorflow-cpu", NEWEST, "3.12"),
        ("9.1.0-rc0", "tensorflow-cpu", "9.1.0rc0", "3.12"),
        ("nightly", "tf-nightly", "9.2.0.dev20260302", "3.12"),
        ("nightly-2026-03-01", "tf-nightly", "9.2.0.dev20260301", "3.12"),
        ("9.2.0-dev20260301", "tf-nightly", "9.2.0.dev20260301", "3.12"),
    ],
)
def test_what_tf_can_say(tf, name, version, python):
    lock = locked(tf=tf)
    assert (lock.versions[name], lock.conda_version("python")[:4]) == (version, python)


def test_the_date_is_tensorflows_own_even_beside_a_later_pin():
    lock = locked(tf="2.10.0", requirements=["lib==1.0"])
    assert (lock.as_of, lock.versions["protobuf"]) == (datetime.date(2022, 9, 6), "3.19")


def test_a_series_as_of_a_date_is_the_patch_of_that_day():
    assert locked(tf="2.10", as_of="2022-10-15").versions == {"protobuf": "4.0", "tensorflow-cpu": "2.10.0"}


def test_a_pin_chooses_its_date_and_a_python_with_wheels():
    lock = locked(requirements=["lib==1.0"])
    assert (lock.as_of, lock.conda_version("python")[:4]) == (datetime.date(2023, 6, 1), "3.9.")


def test_a_local_tensorflow_wheel_is_dated_like_its_release(tmp_path):
    name, content = wheel("tensorflow", "2.10.0+fix", ["protobuf"], tag="cp39-cp39-linux_x86_64")
    (tmp_path / name).write_bytes(content)
    lock = locked(tf=str(tmp_path / name))
    assert lock.versions == {"protobuf": "3.19", "tensorflow": "2.10.0+fix"}
    assert parse_lock(lock.text()) == lock


@pytest.mark.parametrize(
    ("spec", "cause", "fix"),
    [
        ({"tf": "2.10", "python": "3.12"}, "no wheel for Python 3.12", "Use Python 3.9, 3.10 with it"),
        ({"tf": "2.99"}, "no TensorFlow release '2.99'", "from 1.13 to"),
        ({"tf": "2.10.7"}, "no TensorFlow release", "2.10.0, 2.10.1"),
        ({"tf": "banana"}, "no TensorFlow release", "latest"),
        ({"tf": "nightly-2020-01-01"}, "no TensorFlow nightly", "dev20260301"),
        ({"python": "2.7"}, "not a Python", "3.6"),
        ({"requirements": ["lbi"]}, "no package named 'lbi'", "spelling"),
        ({"requirements": ["lib==7"]}, "No release matches", "1.0"),
        ({"requirements": ["lib @ file:///lib"]}, "cannot be locked", "wheel"),
    ],
)
def test_what_cannot_be_had_is_refused_with_what_can(spec, cause, fix):
    with pytest.raises(InputError, match=cause) as failure:
        locked(**spec)
    assert fix in failure.value.advice


@pytest.mark.parametrize("name", bundled_cases())
def test_a_bundled_case_has_a_shipped_lock(name, index):
    index.fail_with = 403
    assert frameworks.installed(resolve_case(load_case(name), "linux-64").versions)


def test_shipped_locks_name_no_address():
    for path in (paths.bundled("images") / "locks").iterdir():
        assert parse_lock(path.read_text()).text() == path.read_text()
        assert "://" not in path.read_text()


def test_every_row_of_the_release_table_is_whole():
    for series in TENSORFLOW.series.values():
        assert series.runs_on(series.python)
        assert cuda_named(series.cuda).libraries


@pytest.mark.parametrize(
    "line", ["wheel --index-url 1 " + "0" * 64, "npm a 1 sha1-x ../../up", "wheel a 1 short"]
)
def test_a_strangers_lock_holds_only_packages(line):
    with pytest.raises(InputError, match="not a package"):
        parse_lock(f"reprokit-lock 1\nplatform linux-64\nas-of none\n{line}")


def test_a_newer_lock_says_so():
    with pytest.raises(NewerFormatError):
        parse_lock("reprokit-lock 2\nanything")
