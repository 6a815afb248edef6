"""`reprokit triage`: from an issue to a run that answers it."""

from reprokit.experiments.triage.drafts import answer
from reprokit.experiments.triage.request import Request, parse_stages
from reprokit.experiments.triage.stages import triage

__all__ = ["Request", "answer", "parse_stages", "triage"]
