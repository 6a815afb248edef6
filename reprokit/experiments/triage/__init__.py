"""`reprokit triage`: from an issue to a run that answers it."""

from reprokit.experiments.triage.drafts import answer
from reprokit.experiments.triage.request import TriageRequest, parse_stages
from reprokit.experiments.triage.stages import triage

__all__ = ["TriageRequest", "answer", "parse_stages", "triage"]
