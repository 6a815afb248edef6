"""Projects as uv locks them: extras that conflict, and overrides."""

import subprocess
import sys
from pathlib import Path

import pytest

from reprokit.cases import dependencies
from reprokit.cases.model import EnvironmentSpec
from reprokit.cases.requirements import layered
from reprokit.errors import ResolveError
from tests.support.index import Index, wheel

PROJECT = '[project]\nname = "my-app"\nversion = "1"\nrequires-python = ">=3.11"\n'


def lock_with_uv(folder, settings, index):
    (folder / "pyproject.toml").write_text(PROJECT + settings)
    index.metadata = "listed"
    uv = [Path(sys.executable).with_name("uv"), "lock", "--quiet", "--no-cache", "--python", sys.executable]
    subprocess.run(uv, cwd=folder, check=True, env={"UV_DEFAULT_INDEX": index.url, "HOME": str(folder)})


def versions(locked, spec, indexes=()):
    fields = spec.model_dump(include={"constraints", "overrides"})
    return locked(*spec.requirements, indexes=indexes, **fields).versions


def test_each_of_the_conflicting_extras_gets_its_own_locked_versions(index, locked, tmp_path):
    with Index() as cpu:
        cpu.metadata = "listed"
        cpu.add("2024-01-01", wheel("core", "2.0+cpu", ["lib==1.0"]))
        for name, version, needs in [
            ("core", "1.0", ["lib<2"]),
            ("core", "2.0", ["lib"]),
            ("lib", "1.0", []),
            ("lib", "2.0", []),
        ]:
            index.add("2024-01-01", wheel(name, version, needs))
        settings = f"""dependencies = ["core"]
            [project.optional-dependencies]
            cpu = ["core"]
            new = ["core>=2", "lib>=2"]
            [dependency-groups]
            old = ["core<2"]
            [tool.uv]
            conflicts = [[{{extra = "cpu"}}, {{extra = "new"}}, {{group = "old"}}]]
            sources.core = [{{index = "cpu", extra = "cpu"}}]
            index = [{{name = "cpu", url = "{cpu.url}", explicit = true}}]
        """
        lock_with_uv(tmp_path, settings, index)
        for name, version in [("core", "1.5"), ("core", "3.0"), ("lib", "1.5"), ("lib", "3.0")]:
            index.add("2024-01-01", wheel(name, version, ["lib"] * (name == "core")))
        spec = {
            extra: dependencies.of_project(tmp_path, extras=[extra]).spec for extra in ("cpu", "new", "old")
        }
        assert versions(locked, spec["new"]) == {"core": "2.0", "lib": "2.0"}
        assert versions(locked, spec["old"]) == {"core": "1.0", "lib": "1.0"}
        assert versions(locked, spec["cpu"], [cpu.url]) == {"core": "2.0+cpu", "lib": "1.0"}
        assert versions(locked, dependencies.of_project(tmp_path).spec)["core"] == "2.0"
        with pytest.raises(ResolveError) as failure:
            versions(locked, spec["cpu"])
        assert "--index" in failure.value.advice


@pytest.mark.parametrize("is_locked", [False, True])
def test_an_override_replaces_what_packages_ask_for_and_gives_way_to_a_pin(
    index, locked, tmp_path, is_locked
):
    index.add("2024-01-01", wheel("old", "1.0", ["lib<2", "heavy"]))
    for name, version in [
        ("lib", "1.0"),
        ("lib", "2.0"),
        ("lib", "3.0"),
        ("heavy", "1.0"),
        ("unused", "1.0"),
    ]:
        index.add("2024-01-01", wheel(name, version))
    settings = """dependencies = ["old", "lib==1.0"]
        [tool.uv]
        override-dependencies = ["lib>=2,<3", "heavy; sys_platform == 'never'", "unused==1.0"]
    """
    (tmp_path / "pyproject.toml").write_text(PROJECT + settings)
    if is_locked:
        lock_with_uv(tmp_path, settings, index)
    spec = dependencies.of_project(tmp_path).spec
    assert versions(locked, spec) == {"old": "1.0", "lib": "2.0"}
    pinned = layered(spec, EnvironmentSpec(requirements=["lib==3.0"]), "python")
    assert versions(locked, pinned) == {"old": "1.0", "lib": "3.0"}
