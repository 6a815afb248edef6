"""What passes between `explain`, which runs trials, and a kind that knows how to find its own cause."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from reprokit.cases.case import Case
from reprokit.frameworks import Remedy
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.findings.triage import Triage
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun

if TYPE_CHECKING:
    from reprokit.runs.samples import Samples

StopWhen = Callable[["Samples", list[dict[str, Any]]], bool]


class Recorded(NamedTuple):
    trial: Trial
    samples: "Samples"
    notes: list[dict[str, Any]]


class Trials(Protocol):
    case: Case
    stored: StoredRun

    def seconds_left(self) -> float: ...

    def longer(self, trial: Trial) -> Trial:
        """A longer one, where that may settle the verdict or show a cache that was filling. Else the same."""

    def repeat(self, trial: Trial, change: Remedy, stop_when: StopWhen | None, seconds: float) -> Recorded:
        """One like it but for the change, in about so many seconds. Raises `NetworkError` and its like."""


class Explainer(Protocol):
    def plugins(self) -> Mapping[str, Any]:
        """Those to start in the measured trial."""

    def say(self, note: Mapping[str, Any]) -> None:
        """Tells the user what they found, while that trial runs."""

    def settle(self, found: Explanation) -> None:
        """Tells what became of that."""

    def conclude(self, trial: Trial, found: Explanation) -> None: ...

    def find_own_doing(self, trial: Trial, found: Triage, may_run: bool) -> None:
        """Notes whether the script itself is to blame. `may_run` allows one more trial."""

    def is_notable(self, trial: Trial) -> bool:
        """Whether it has something to explain even if it does not show the bug."""

    def why_not(self, trial: Trial) -> str | None:
        """Why a triage should not explain it, as a clause."""


def own_fixes(case: Case, trial: Trial) -> list[Remedy]:
    """The case's other variants that claim to be a fix."""
    found = []
    for each in case.config.variants:
        title = f"the variant `{each.name}`"
        described = f" ({each.description.rstrip('.')})" if each.description else ""
        if each.role == "fix" and each.name != trial.variant:
            found.append(Remedy(each.name, f"do as {title} does{described}", title, variant=each.name))
    return found


def no_time_for(found: Explanation, name: str) -> None:
    found.skipped.append(f"`{name}`: there was no time left for it.")
    found.out_of_time = True
