"""Drawing what can be drawn from a trial's samples, notes and output, however it ended."""

from reprokit import paths
from reprokit.analysis.assess import assess
from reprokit.analysis.evidence import add_evidence
from reprokit.analysis.places import Places
from reprokit.analysis.transcript import transcribe
from reprokit.bugs import stand_ins, watching
from reprokit.bugs.base import Written
from reprokit.bugs.kinds import kind_of, signature_of
from reprokit.cases.case import Case
from reprokit.runs.model import Trial
from reprokit.trials.recording import Recording


def summarise(trial: Trial, case: Case, recording: Recording) -> None:
    notes, signature = recording.notes, signature_of(case.config)
    trial.messages, trial.files_read = recording.messages, recording.files_read
    trial.stand_ins = stand_ins.noted(notes)
    if recording.last:
        trial.seconds = trial.seconds or recording.last["t"]
        trial.peak_bytes = int(recording.last["peak"]) or None
        assess(trial, recording.samples, notes)
    places = Places(recording.folder, case.files, notes)
    stdout, stderr = recording.logs["stdout"].text, recording.logs["stderr"].text
    add_evidence(trial, places, stdout, stderr, notes, recording.stacks, recording.stall)
    kind_of(signature, trial).observe(trial, signature, Written(stdout, stderr, notes))
    if watching.watched_in(case.config):
        transcript = transcribe(trial, case, places, notes, [stdout, stderr])
        paths.write_atomically(
            recording.path / "transcript.json", transcript.model_dump_json(exclude_defaults=True)
        )
        if signature:
            trial.sighting = watching.sight(trial, signature, transcript)
