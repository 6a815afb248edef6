"""Resolving against a real index on loopback."""

import datetime

import pytest
from packaging.requirements import Requirement

from reprokit.environments import downloads, network, pypi, solver
from reprokit.environments.lock import Package
from reprokit.environments.target import Target
from reprokit.errors import NetworkError, ResolveError
from tests.support.index import source, wheel

LINUX = "manylinux2014_x86_64"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_CACHE", str(tmp_path))


def solve(*requirements, day="2021-06-30", python="3.9.1"):
    as_of = datetime.date.fromisoformat(day) if day else None
    return solver.solve([*map(Requirement, requirements)], {}, Target(python, "linux-64"), as_of)


def versions(*requirements, **options):
    return {package.name: package.version for package in solve(*requirements, **options).packages}


def test_packages_stand_as_they_did_on_the_day(index):
    index.add(
        "2021-01-01", wheel("app", "1.0", ["lib>=1", "old; python_version < '3.8'", "plot; extra == 'gui'"])
    )
    index.add("2021-01-01", wheel("plot", "1.0"))
    for day, version in [
        ("2020-01-01", "1.0"),
        ("2021-06-30", "2.0"),
        ("2021-06-30", "3.0rc1"),
        ("2021-07-01", "3.0"),
    ]:
        index.add(day, wheel("lib", version))
    assert versions("app") == {"app": "1.0", "lib": "2.0"}
    assert versions("app[gui]", day="2022-01-01") == {"app": "1.0", "lib": "3.0", "plot": "1.0"}


def test_a_later_release_comes_in_only_when_nothing_earlier_fits(index):
    index.add("2022-01-01", wheel("app", "2.0", ["lib>=2"]))
    for day, version in [("2020-01-01", "1.0"), ("2021-12-01", "2.0"), ("2023-01-01", "3.0")]:
        index.add(day, wheel("lib", version))
    assert solve("app==2.0").late == ["lib 2.0"]


def test_a_yanked_release_installs_only_when_pinned(index):
    index.add("2021-01-01", wheel("lib", "1.0"))
    index.add("2021-02-01", wheel("lib", "1.1"), yanked="broken")
    assert (versions("lib"), versions("lib==1.1")) == ({"lib": "1.0"}, {"lib": "1.1"})


def test_only_files_for_the_target_are_chosen(index):
    index.add("2021-01-01", wheel("lib", "1.0", tag=f"cp36-cp36m-{LINUX}"))
    index.add("2021-02-01", wheel("lib", "2.0", tag=f"cp39-cp39-{LINUX}"))
    index.add("2021-02-01", source("lib", "2.0", {}))
    index.add("2021-03-01", wheel("lib", "3.0"), requires_python=">=3.10")
    index.add("2021-03-01", ("lib-1.0-9.tar.gz", b"no release 9"))
    assert (versions("lib"), versions("lib", python="3.6.15")) == ({"lib": "2.0"}, {"lib": "1.0"})


def test_a_source_package_is_read_and_never_run(index, tmp_path):
    files = {
        "setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')",
        "old.egg-info/requires.txt": "lib\n\n[:python_version < '3']\nenum34\n\n[test]\npytest\n",
        "speedup.c": "",
    }
    index.add("2021-01-01", source("old", "1.0", files))
    for name in ("lib", "setuptools", "wheel"):
        index.add("2021-01-01", wheel(name, "50.0"))
    solution = solve("old")
    kinds = {package.name: package.kind for package in solution.packages}
    assert kinds == {"old": "source", "lib": "wheel", "setuptools": "build", "wheel": "build"}
    assert solution.needs_compiler
    assert not (tmp_path / "ran").exists()


def test_an_add_on_brings_no_second_tensorflow(index):
    index.add("2021-01-01", wheel("tensorflow_cpu", "2.4.0"))
    index.add("2021-01-01", wheel("addon", "1.0", ["tensorflow>=2"]))
    assert versions("tensorflow-cpu", "addon") == {"tensorflow-cpu": "2.4.0", "addon": "1.0"}


def test_a_conflict_names_both_sides(index):
    index.add("2021-01-01", wheel("app", "1.0", ["lib<2"]))
    index.add("2021-01-01", wheel("lib", "2.0"))
    with pytest.raises(ResolveError, match=r"app 1\.0 needs lib<2; you asked for lib==2\.0"):
        solve("app", "lib==2.0")


def test_an_index_without_upload_times_has_a_way_on(index):
    index.html_only = True
    index.add("2021-01-01", wheel("lib", "1.0"))
    with pytest.raises(ResolveError, match="no upload times") as failure:
        solve("lib")
    assert "--as-of none" in failure.value.advice
    assert versions("lib", day=None) == {"lib": "1.0"}


def test_a_file_with_another_hash_is_refused_and_not_kept(index):
    name, content = wheel("lib", "1.0")
    index.add("2021-01-01", (name, content))
    index.files[name] = content + b"more"
    package = Package("wheel", "lib", "1.0", pypi.releases("lib")[0].files[0].sha256)
    with pytest.raises(NetworkError, match="hash"):
        downloads.fetch(package)
    assert network.cached(package.digest) is None


def test_an_index_that_fails_or_stalls(index, monkeypatch):
    monkeypatch.setattr(network, "ATTEMPTS", 1)
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url.replace("//", "//user:hunter2@"))
    index.fail_with = 503
    with pytest.raises(NetworkError, match="answered 503") as failure:
        solve("lib")
    assert "hunter2" not in failure.value.message
    monkeypatch.setattr(network, "STALL_SECONDS", 0.1)
    index.answering.clear()
    with pytest.raises(NetworkError, match="sent nothing"):
        solve("lib")
