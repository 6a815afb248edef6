"""Turning an ended trial's notes into its transcript, and that into its sighting."""

from reprokit import paths
from reprokit.analysis.places import Places
from reprokit.analysis.transcript import transcribe
from reprokit.bugs import watching
from reprokit.bugs.kinds import signature_of
from reprokit.cases.case import Case
from reprokit.runs.model import Trial
from reprokit.trials.recording import Recording


def keep_transcript(trial: Trial, case: Case, places: Places, recording: Recording) -> None:
    if not watching.watched_in(case.config):
        return
    streams = [log.text for log in recording.logs.values()]
    transcript, signature = (
        transcribe(trial, case, places, recording.notes, streams),
        signature_of(case.config),
    )
    paths.write_atomically(
        recording.path / "transcript.json", transcript.model_dump_json(exclude_defaults=True)
    )
    if signature:
        trial.sighting = watching.sight(trial, signature, transcript)
