"""What the supervisor's driver is told of a server."""

from typing import Any

from reprokit.cases.requests import route_names
from reprokit.trials.plan import Plan


def driver_options(plan: Plan) -> dict[str, Any] | None:
    if not (server := plan.case.config.server):
        return None
    requests, focus, how = server.parsed, plan.route, plan.lengthening
    described = [
        each._asdict() | {"key": f"route_{number}", "name": name, "content_type": each.content_type}
        for number, (each, name) in enumerate(zip(requests, route_names(requests), strict=True), 1)
    ]
    leaking = focus if focus and focus.verdict == "growing" else None
    # Where the leak came with nothing but errors, the same error is the same work.
    usual = [leaking.error_status] if leaking and leaking.errors == leaking.requests else []
    return server.model_dump(include={"headers", "count", "port"}) | {
        "requests": described,
        "load": server.load_words,
        "statuses": server.statuses + usual,
        "focus": focus and focus.counter,
        "least": focus and focus.requests,
        "only": leaking.counter if leaking and plan.purpose in ("explain", "bisect") else None,
        "factor": how.factor if how else 1,
    }
