"""Keeping the best case so far, in the run and in the user's folder."""

from dataclasses import dataclass
from pathlib import Path

from reprokit.cases import original
from reprokit.cases.case import Case
from reprokit.cases.config import dump_config
from reprokit.environments.lock import Lock
from reprokit.outputs import Outputs
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun

STORED_AS = "minimized"


@dataclass(frozen=True)
class SmallerCase:
    """A case exactly as it ran, and the trial in which it showed the bug."""

    case: Case
    lock: Lock | None
    trial: Trial
    confirmed: bool = False
    """The trial was a full one."""


class Saver:
    def __init__(self, stored: StoredRun, out: Path | None) -> None:
        self._stored = stored
        self._out = out
        self._outputs = Outputs(stored.folder / "written")
        self._names: set[str] = set()

    def keep(self, case: Case, in_out: bool = True) -> None:
        self._stored.save_case(case, STORED_AS)
        names = case.files.keys() | {Path(text).name for text in case.config.environment.wheels}
        if self._out and in_out:
            self._write(case, self._out)
            for name in self._names - names:
                self._outputs.remove(self._out / name)
        self._names = names

    def _write(self, case: Case, folder: Path) -> None:
        """As `write_case`, over an earlier result. A case may name only wheels that are in its folder."""

        def beside(value: str) -> str:
            if not (folder / Path(value).name).exists():
                self._outputs.write(folder / Path(value).name, Path(value).read_bytes())
            return Path(value).name

        for name, content in case.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if name == case.config.script or not (folder / name).exists():
                self._outputs.write(folder / name, content)
        config = case.with_config(environment=case.config.environment.with_wheels(beside)).config
        self._outputs.write(folder / "case.toml", dump_config(config).encode())
        if case.original:  # so that a run of this folder says that it is not the reporter's script
            remembered = case.original.model_copy(update={"minimized": case.source})
            self._outputs.write(folder / original.FILE, remembered.model_dump_json(indent=1).encode())
