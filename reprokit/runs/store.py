"""The run store.

<id>/run.json                 every trial's facts and judgement, and the findings; replaced whole at every change
<id>/case/                    the case that the run is about, flags and repairs applied
<id>/files/<digest>/          the files of the trials' cases; written once
<id>/detached.log             the progress of a command that was detached, and failure.json if it failed
<id>/locks/<environment>.lock
<id>/trials/<number>/         case.toml, the settings that it ran with; samples.jsonl, notes.jsonl, mprofile.dat,
                              stdout.log, stderr.log; and trial.json, its facts

A trial's folder does not change once it has its trial.json. Until then, running.json has the facts so far.
"""

import contextlib
import datetime
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any, Literal

import psutil

from reprokit import paths, progress
from reprokit.cases import original
from reprokit.cases.case import Case
from reprokit.cases.config import dump_config, parse_config
from reprokit.cases.model import CaseConfig
from reprokit.environments import intact
from reprokit.environments.lock import Lock, parse_lock
from reprokit.errors import InputError, NewerFormatError
from reprokit.runs.model import RUN_FORMAT, Run, Trial
from reprokit.runs.transcript import Transcript
from reprokit.text import printable

if TYPE_CHECKING:
    from reprokit.runs.samples import Samples

_ID = re.compile(r"(\d{8}-\d{6})-\d{6}-(.*)")
LOG = "detached.log"
reserved: list[Path] = []
"""The folder that a detached process was given for its first run."""


class StoredRun:
    """A run and its folder."""

    def __init__(self, folder: Path, run: Run, is_salvaged: bool = False) -> None:
        self.folder = folder
        self.run = run
        self.is_salvaged = is_salvaged
        """Its own file was damaged, so it has only what its trials' folders hold."""
        self._settings: dict[Path, CaseConfig | None] = {}
        self._last_files: tuple[Mapping[str, bytes], Path] = {}, folder / "files" / "none"

    @classmethod
    def create(
        cls, case: Case, command: str, repeat_command: list[str], root: Path | None = None
    ) -> "StoredRun":
        now = datetime.datetime.now(datetime.UTC)
        folder = (root or paths.runs()) / f"{now:%Y%m%d-%H%M%S-%f}-{_in_id(case.name)}"
        folder = reserved.pop() if reserved and not root else folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")  # it is often inside the user's checkout
        name = printable(case.name)  # that of a folder need not be UTF-8
        run = Run(id=folder.name, case=name, command=command, repeat_command=repeat_command, created=now)
        stored = cls(folder, run)
        stored.save_case(case)
        stored.claim()
        return stored

    @classmethod
    def open(cls, folder: Path) -> "StoredRun":
        """Load a run. One whose process is gone comes back as interrupted."""
        try:
            document = json.loads((folder / "run.json").read_bytes())
            if document["format"] > RUN_FORMAT:
                raise NewerFormatError(f"The run {folder.name}", document["format"], RUN_FORMAT)
            run = Run.model_validate(document)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return cls(folder, _salvage(folder), is_salvaged=True)
        stored = cls(folder, run)
        if run.status == "running" and not stored.is_claimed:
            run.status = "interrupted"
        return stored

    @property
    def is_claimed(self) -> bool:
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            pid, started = (self.folder / "owner").read_text().split()
            process = psutil.Process(int(pid))
            return (
                abs(process.create_time() - float(started)) < 2 and process.status() != psutil.STATUS_ZOMBIE
            )
        return False

    def claim(self, pid: int | None = None) -> None:
        """Mark the run as a process's work in progress, by default this one's."""
        process = psutil.Process(pid)
        paths.write_atomically(self.folder / "owner", f"{process.pid} {process.create_time()}")
        self.run.status, self.run.headline = "running", ""
        self.save()

    @contextlib.contextmanager
    def under_way(self) -> Iterator[None]:
        """However the block ends, the run is left fit to report or resume."""
        self.claim()
        try:
            yield
        except BaseException as error:
            self.run.status = "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
            if self.run.trials:
                self.save()
                name = self.run.id if self.folder.parent == paths.runs() else self.folder
                progress.say(f"What was measured is kept: `reprokit report {name}`")
            else:
                self.discard()  # or it would hide the last real run from `report`
            raise
        self.run.status = "finished"
        self.save()

    def save(self) -> None:
        paths.write_atomically(self.folder / "run.json", self.run.model_dump_json(indent=1))

    def give_way_to(self, other: "StoredRun") -> "StoredRun":
        """Swap with a run that is stored inside this one. The id stays, since someone may be waiting for it."""
        aside = other.folder.with_name(self.folder.name)
        aside.mkdir()
        shutil.copy(self.folder / "run.json", aside)
        staying = {other.folder.relative_to(self.folder).parts[0], "run.json", "owner", LOG}
        for source, target in ((self.folder, aside), (other.folder, self.folder)):
            for name in {*os.listdir(source)} - staying:
                (source / name).rename(target / name)
        moved = StoredRun(self.folder, other.run.model_copy(update={"id": self.run.id}))
        moved.save()
        other.discard()
        return moved

    def discard(self) -> None:
        if (self.folder / LOG).exists():  # someone has its id, and will ask what became of it
            self.save()
        else:
            shutil.rmtree(self.folder, ignore_errors=True)

    def add_trial(self, trial: Trial, case: Case) -> None:
        """Give a trial its number and its folder, with the case that it runs."""
        trial.number = max((other.number for other in self.run.trials), default=0) + 1
        trial.case_files = self._keep_files(case.files)
        folder = self.trial_folder(trial)
        shutil.rmtree(folder, ignore_errors=True)  # of one that a kill kept out of run.json
        write_files(folder, {"case.toml": dump_config(case.config).encode()})
        self._settings[folder] = case.config
        self.run.format = RUN_FORMAT
        self.run.trials.append(trial)

    def save_running(self, trial: Trial) -> None:
        paths.write_atomically(self.trial_folder(trial) / "running.json", trial.facts())
        self.save()

    def end_trial(self, trial: Trial) -> None:
        folder = self.trial_folder(trial)
        assert not (folder / "trial.json").exists(), "a trial is written once"
        paths.write_atomically(folder / "trial.json", trial.facts())
        (folder / "running.json").unlink(missing_ok=True)

    def settings(self) -> dict[int, CaseConfig]:
        """What each trial ran with, by its number. One of format 1, or with a damaged file, is left out."""
        folders = {trial.number: self.trial_folder(trial) for trial in self.run.trials}
        for folder in {*folders.values()} - self._settings.keys():
            self._settings[folder] = None
            with contextlib.suppress(OSError, ValueError, InputError):
                self._settings[folder] = parse_config((folder / "case.toml").read_text("utf-8"))
        return {number: config for number, folder in folders.items() if (config := self._settings[folder])}

    def _keep_files(self, files: Mapping[str, bytes]) -> str:
        """A project may be large, so trials share a folder, and a file that is as it was in the last is a link."""
        before, beside = self._last_files
        if files is before:
            return beside.name
        digests = sorted((name, hashlib.sha256(content).hexdigest()) for name, content in files.items())
        folder = beside.with_name(hashlib.sha256(json.dumps(digests).encode()).hexdigest()[:16])
        if not folder.exists():
            draft = folder.with_suffix(".part")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            for name, content in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                if before.get(name) == content:
                    with contextlib.suppress(OSError):  # not every file system has links
                        (draft / name).hardlink_to(beside / name)
                        continue
                (draft / name).write_bytes(content)
            draft.rename(folder)
        self._last_files = files, folder
        return folder.name

    def save_case(self, case: Case, name: str = "case") -> None:
        """In place of any that was stored under this name."""
        folder, before = self.folder / name, read_files(self.folder / name)
        files = original.folder_of(case)
        if before.keys() - files.keys():
            shutil.rmtree(folder)
            before = {}
        write_files(folder, {path: content for path, content in files.items() if before.get(path) != content})

    def case(self, name: str = "case") -> Case:
        """The case as it ran. `name` picks another that an experiment stored, such as a minimized one."""
        files = read_files(self.folder / name)
        if "case.toml" not in files:
            raise InputError(f"The run {self.run.id} has lost its case.", "Run the case again.")
        config = parse_config(files.pop("case.toml").decode())
        if config.script and config.script not in files:
            raise InputError(f"The run {self.run.id} has lost {config.script}.", "Run the case again.")
        remembered = files.pop(original.FILE, None)
        return Case(
            self.run.case, config, files, original=original.parsed(remembered) if remembered else None
        )

    def save_lock(self, environment: str, lock: Lock) -> None:
        (self.folder / "locks").mkdir(exist_ok=True)
        intact.keep(self.folder / "locks" / f"{environment}.lock", lock.text(), self._lock_sum(environment))

    def lock(self, environment: str | None) -> Lock | None:
        """Raises `InputError` for one that is damaged, or that lacks a package which its trials had."""
        path = self.folder / "locks" / f"{environment}.lock"
        if not path.exists():
            return None
        had = next((trial.packages for trial in self.run.trials if trial.environment == environment), {})
        checksum = self._lock_sum(environment)
        text = intact.recall(path, checksum) if checksum.exists() else _read(path)
        with contextlib.suppress(InputError):
            if text and text.endswith("\n") and not (lock := parse_lock(text)).lacks(had):
                return lock
        raise InputError(f"The lock of the run {self.run.id} is cut or damaged.", "Run the case again.")

    def _lock_sum(self, environment: str | None) -> Path:
        return self.folder / f".{environment}.lock.sum"

    def trial_folder(self, trial: Trial) -> Path:
        return self.folder / "trials" / str(trial.number)

    def samples(self, trial: Trial) -> "Samples":
        from reprokit.runs.samples import Samples

        return Samples.read(self.trial_folder(trial) / "samples.jsonl")

    def notes(self, trial: Trial) -> list[dict[str, Any]]:
        """What the agent noted inside the case. The case can write these too, so check their shape."""
        lines = _read(self.trial_folder(trial) / "notes.jsonl").split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def transcript(self, trial: Trial) -> Transcript | None:
        text = _read(self.trial_folder(trial) / "transcript.json")
        return Transcript.model_validate_json(text) if text else None

    def log(self, trial: Trial, stream: Literal["stdout", "stderr"]) -> str:
        """The start and end of the case's output, as it wrote them."""
        return _read(self.trial_folder(trial) / f"{stream}.log")


def read_files(folder: Path) -> dict[str, bytes]:
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Each whole or not at all, and none outside the folder. A `run.json` comes after all that it refers to."""
    for name in sorted(files, key=lambda name: name.endswith("run.json")):
        if not (path := PurePosixPath(name)).is_absolute() and ".." not in path.parts:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            paths.write_atomically(folder / path, files[name])


def run_folders() -> Iterator[Path]:
    """The stored runs' folders, newest first."""
    root = paths.runs()
    names = os.listdir(root) if root.is_dir() else []
    return (root / name for name in sorted(names, reverse=True) if _ID.fullmatch(name))


def find_folder(reference: str | Path | None = None) -> Path:
    """The folder of the run with this folder, id, case name or start of an id. By default, the newest."""
    if reference and (Path(reference) / "run.json").exists():
        return Path(reference)
    folders, name = list(run_folders()), str(reference or "")
    named = (each for each in folders if name == str(each) or _is_of_case(each, name))
    if folder := next(named, None) or next((each for each in folders if each.name.startswith(name)), None):
        return folder
    if reference:
        raise InputError(f"No stored run matches '{reference}'.", "`reprokit list runs` shows them.")
    raise InputError(f"There are no runs in {paths.runs()}.", "Make one with `reprokit run CASE`.")


def _is_of_case(folder: Path, name: str) -> bool:
    """An id holds only the start of a long name, and no odd characters, so then the run itself is asked."""
    in_id = folder.name.split("-", 3)[3]
    return in_id == name or (in_id == _in_id(name) and StoredRun.open(folder).run.case == name)


def _in_id(case_name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", case_name)[:40]


def _read(path: Path) -> str:
    return path.read_bytes().decode("utf-8", "replace") if path.exists() else ""


def _salvage(folder: Path) -> Run:
    named = _ID.fullmatch(folder.name)
    if not named:
        raise InputError(f"{folder / 'run.json'} is damaged.", "Run the case again.")
    trials = {}
    for path in (*folder.glob("trials/*/running.json"), *folder.glob("trials/*/trial.json")):
        with contextlib.suppress(ValueError):
            trials[path.parent] = Trial.model_validate_json(path.read_bytes())
    return Run(
        id=folder.name,
        case=named[2],
        created=datetime.datetime.strptime(named[1], "%Y%m%d-%H%M%S").replace(tzinfo=datetime.UTC),
        status="interrupted",
        warnings=["The run's own file was damaged. Its trials were read from their folders."],
        trials=sorted(trials.values(), key=lambda trial: trial.number),
    )
