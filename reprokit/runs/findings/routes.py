"""What each route of a server did."""

from reprokit.cases.model import Verdict
from reprokit.runs.record import Record


class Route(Record):
    route: str
    """As `POST /login`."""
    counter: str
    """The column of the samples that counts its requests."""
    requests: int
    verdict: Verdict
    verdict_reason: str | None = None
    growth_bytes_per_request: float | None = None
    """Over all workers."""
    rules_out_bytes_per_request: float | None = None
    errors: int = 0
    """The requests that got no whole answer, or a status that the case does not accept."""
    error_status: int | None = None
    """That of the last error."""
    recycled_workers: int = 0
