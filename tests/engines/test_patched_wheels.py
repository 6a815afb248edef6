"""A wheel that is made from another commit's has what a build gives, or is not made."""

import uuid
import zipfile

import pytest

from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.cases.snapshots import Snapshot, SourceFile
from reprokit.cases.sources import pack
from reprokit.engines import patched_wheels, source_builds
from reprokit.engines.local.engine import LocalEngine
from reprokit.environments import network
from tests.support.sources import PYPROJECT

FILES = {
    "pyproject.toml": PYPROJECT.format(name="lib"),
    "setup.py": "import setuptools\n\nsetuptools.setup()  # it could read needs.py, or tests/needs.txt\n",
    "src/lib/__init__.py": "__version__ = (\n    1,\n)\n",
    "src/lib/core.py": "VALUE = 1\n",
    "src/lib/needs.py": "NEEDS = []\n",
    "src/lib/old.py": "",
    "tests/test_core.py": "",
    "art/logo.svg": "",
    "needs/base.txt": "",
}
EDITS = {
    "src/lib/core.py": "VALUE = 2\n",
    "tests/test_new.py": "",
    "tox.ini": "",
    "art/logo.svg": "<svg/>",
    "pyproject.toml": FILES["pyproject.toml"] + "[tool.ruff]\n",
    "tests/test_core.py": "assert False\n",
}


def archive(files, version="1.0"):
    entries = [SourceFile(name, text.encode()) for name, text in files.items() if text is not None]
    return pack(entries, "lib", "folder", lambda: version)


def patched_wheel(wheel, then, now):
    pure = patched_wheels.PureWheels(str(uuid.uuid4()))
    pure.add(wheel, Snapshot(then))
    return pure.wheel_of(Snapshot(now))


def made_up_wheel(folder, more=None, tag="py3-none-any"):
    members = {name[4:]: text for name, text in FILES.items() if name.startswith("src/")} | (more or {})
    with zipfile.ZipFile(path := folder / f"lib-1.0-{tag}.whl", "w") as wheel:
        for name, text in (members | {"lib-1.0.dist-info/METADATA": "Name: lib\nVersion: 1.0\n"}).items():
            wheel.writestr(name, text)
    return path


def contents(path):
    with zipfile.ZipFile(path) as wheel:
        return {name: wheel.read(name) for name in wheel.namelist() if not name.endswith("RECORD")}


@pytest.mark.engine
def test_it_has_what_a_real_build_gives():
    def built(source):
        spec = EnvironmentSpec(requirements=[str(source)], python="3.12")
        lock = source_builds.lock_for(LocalEngine(), Case("lib", CaseConfig(environment=spec), {}))
        return network.cached(lock.of_kind("file")[0].digest)

    then, now = archive(FILES), archive(FILES | EDITS)
    assert contents(patched_wheel(built(then), then, now)) == contents(built(now))


@pytest.mark.parametrize(
    "edit",
    [
        {"pyproject.toml": FILES["pyproject.toml"] + 'dependencies = ["six"]\n'},
        {"src/lib/__init__.py": "__version__ = (\n    2,\n)\n"},
        {"src/lib/__init__.py": None},
        {"src/lib/needs.py": "NEEDS = ['six']\n"},
        {"src/lib/table.csv": ""},
        {"src/lib/new.py": ""},
        {"src/lib/old.py": None},
        {"tests/__init__.py": ""},
        {"tests/needs.txt": "six"},
        {"needs/base.txt": "six"},
        {"pyproject.toml": FILES["pyproject.toml"] + "[tool.setuptools]\npackages = []\n"},
        {".gitignore": "core.py"},
        {"src/lib/part/__init__.py": ""},
        {"src/other.py": ""},
        {"tools/generate.py": ""},
        {"art/draw.py": ""},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_a_change_that_a_build_may_act_on_is_built(tmp_path, edit):
    wheel, then = made_up_wheel(tmp_path), archive(FILES)
    assert patched_wheel(wheel, then, archive(FILES | EDITS))
    assert patched_wheel(wheel, then, archive(FILES | EDITS | edit)) is None


@pytest.mark.parametrize("how", [{"more": {"lib/generated.py": ""}}, {"tag": "cp312-cp312-linux_x86_64"}])
def test_a_build_that_did_more_than_copy_is_done_again(tmp_path, how):
    assert patched_wheel(made_up_wheel(tmp_path, **how), archive(FILES), archive(FILES | EDITS)) is None


def test_a_version_from_git_is_the_commits_own(tmp_path):
    files = FILES | {"setup.cfg": "# setuptools_scm\n"}
    wheel = patched_wheel(made_up_wheel(tmp_path), archive(files), archive(files | EDITS, "1.0.post3"))
    assert wheel.name == "lib-1.0.post3-py3-none-any.whl"
    assert contents(wheel)["lib-1.0.post3.dist-info/METADATA"] == b"Name: lib\nVersion: 1.0.post3\n"
