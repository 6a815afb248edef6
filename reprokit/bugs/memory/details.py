"""What a reply about memory gives beside its curves: the allocator, how the limit was held, the lines that grow."""

from reprokit import frameworks
from reprokit.bugs.groups import Details, Groups
from reprokit.bugs.growth import ALLOCATOR_VARIABLES
from reprokit.runs.findings.explanation import Explanation
from reprokit.runs.model import Trial

_BY_A_WATCHDOG = (
    "No cgroup could be had, so a watchdog enforced the memory limit. "
    "It acts only at each sample, and a trial can pass the limit in between."
)


def details(results: Groups) -> Details:
    trial = results.subject
    return Details(
        has_curves=True,
        settings={"Allocator settings": _allocator(trial)} if trial and trial.outcome != "untested" else {},
        caveats=[_BY_A_WATCHDOG] if any(each.limit_by == "watchdog" for each in results.trials) else [],
        lines=_lines(trial, results.run.explanation or Explanation()) if trial else [],
    )


def _allocator(trial: Trial) -> str:
    own = [name for framework in frameworks.FRAMEWORKS for name in framework.allocator_variables]
    prefixes = (*ALLOCATOR_VARIABLES, *own)
    settings = [f"`{name}={value}`" for name, value in trial.env.items() if name.startswith(prefixes)]
    return ", ".join(settings) or "the defaults"


def _lines(trial: Trial, found: Explanation) -> list[tuple[str | None, str]]:
    rising = [each for each in trial.phases if each.verdict == "growing" and not each.is_set_up]
    return [
        (trial.step_line, "the loop"),
        *((each.line, "a loop") for each in rising),
        *((each.line, f"adds to `{each.kept_by.path}`") for each in found.leaks if each.kept_by),
        *((site.line, "allocates") for site in found.sites[:3]),
        *((each.line, "a buffer") for each in found.buffers if each.is_cause),
    ]
