"""What a yes rests on."""

from collections.abc import Iterable

from reprokit.bugs.kinds import signature_of
from reprokit.cases.model import CaseConfig
from reprokit.runs.evidence import Basis, BugKind
from reprokit.runs.model import Trial


def basis_of(kind: BugKind | None, config: CaseConfig, trials: Iterable[Trial] = ()) -> Basis:
    signature, reporter = signature_of(config), config.reporter
    is_a_check = any(each.shows_bug and each.sighting and each.sighting.is_criterion for each in trials)
    if is_a_check or (signature and (signature.raises or signature.holds)):
        return "criterion"
    if not signature or kind in ("memory", "hang", "slowdown"):
        return "measurement"
    is_only_a_wish = signature.expected_output and not signature.output
    return "quotation" if reporter.imported and not reporter.criterion and not is_only_a_wish else "criterion"
