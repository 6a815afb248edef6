"""A run as the API returns it."""

from pathlib import Path

from reprokit.errors import ReprokitError
from reprokit.reports.finding import conclude
from reprokit.runs import model
from reprokit.runs.store import StoredRun


class Run(model.Run):
    """A stored run. Its attributes are the fields of its JSON, and a notebook shows it as its report."""

    _folder: Path

    @classmethod
    def of(cls, stored: StoredRun) -> "Run":
        if not stored.run.headline:
            conclude(stored)
        run = cls.model_construct(**dict(stored.run))
        run._folder = stored.folder.absolute()
        return run

    @classmethod
    def ended(cls, stored: StoredRun) -> "Run":
        """The run that a command has just made. Its answer is stored with it."""
        conclude(stored)
        stored.save()
        return cls.of(stored)

    @property
    def folder(self) -> Path:
        """Where it is stored, with its samples, logs and locks."""
        return self._folder

    def _repr_markdown_(self) -> str:
        from reprokit.reports.markdown import render_markdown

        return render_markdown(StoredRun(self.folder, self))

    def __repr__(self) -> str:
        return f"<Run {self.id}: {self.status}, reproduced={self.reproduced}>"


class CheckError(ReprokitError):
    """With `check`, an expectation was not met or could not be told. The runs are whole, and stored."""

    exit_code = 1

    def __init__(self, failures: list[str], runs: list[Run]) -> None:
        super().__init__("\n".join(failures), "Each trial's `unmet` says what differed.")
        self.args = failures, runs
        self.failures = failures
        self.runs = runs
