"""Collects case folders as tests that fail if the bug shows. See docs/bisect.md.

pytest loads this module in every run, so the rest of reprokit is imported only when a case runs.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import reprokit

_SETTINGS = "case.toml"


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "A release, wheel or folder that cases run with. By default, the project's own folder."
    group = parser.getgroup("reprokit")
    group.addoption("--reprokit-fix", action="append", metavar="FIX", help=text)
    parser.addini("reprokit_fix", text, type="linelist")
    text = "Run cases with pytest's own interpreter and packages, and build nothing."
    group.addoption("--reprokit-installed", action="store_true", help=text)
    parser.addini("reprokit_installed", text, type="bool")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "reprokit: a case folder that reprokit runs")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name == _SETTINGS and _own_scripts(file_path.parent) is not None:
        return CaseFile.from_parent(parent, path=file_path)
    return None


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A case's script runs only in the sandbox, even if it is named like a test."""
    scripts = _own_scripts(collection_path.parent) if collection_path.suffix == ".py" else None
    return True if scripts and collection_path.name in scripts else None


def _own_scripts(folder: Path) -> list[object] | None:
    """None unless the folder is a case. Other tools have a `case.toml` too, and a stored run has a copy."""
    if not (folder / _SETTINGS).is_file() or (folder.parent / "run.json").exists():
        return None
    import tomllib

    has_script = (folder / "repro.py").is_file() or (folder / "repro.js").is_file()
    try:
        table = tomllib.loads((folder / _SETTINGS).read_text("utf-8-sig"))
    except ValueError:
        return ["repro.py"] if has_script else None  # its test then fails, and says why
    script = table.get("script")
    is_case = has_script or str(script).endswith((".py", ".js", ".mjs", ".cjs"))
    is_case |= isinstance(table.get("signature"), dict) or (
        "command" in table and ("format" in table or "server" in table)
    )
    return [script or "repro.py", table.get("setup")] if is_case else None


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = CaseItem.from_parent(self, name="stays_fixed")
        item.add_marker("reprokit")
        yield item


class CaseItem(pytest.Item):
    def runtest(self) -> None:
        from reprokit.progress import print_line

        try:
            reprokit.recheck(self.path.parent, listener=print_line, **self._options())
            return
        except reprokit.CheckError as error:
            (run,) = error.runs
            why = f"{error.message}\n{run.headline}\n`reprokit report {run.folder}` has the evidence."
        except reprokit.ReprokitError as error:
            why = f"{error.message}\n{error.advice}"
        pytest.fail(why, pytrace=False)

    def _options(self) -> dict[str, Any]:
        config = self.config
        if fixes := config.getoption("reprokit_fix"):
            return {"fix": fixes}
        if config.getoption("reprokit_installed") or config.getini("reprokit_installed"):
            return {"python": sys.executable}
        if fixes := config.getini("reprokit_fix"):
            return {"fix": [config.rootpath / text if text[0] == "." else text for text in fixes]}
        return {"project": config.rootpath}

    def reportinfo(self) -> tuple[Path, None, str]:
        return self.path, None, f"the case {self.path.parent.name}"
