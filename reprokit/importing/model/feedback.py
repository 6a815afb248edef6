"""What a model is told of a trial. It has no time, address or folder, so the same result gives the same text."""

import re

from reprokit.bugs import wording
from reprokit.cases import secrets
from reprokit.cases.requirements import package_name
from reprokit.reports.redaction import Redactor
from reprokit.runs.model import Trial
from reprokit.runs.store import StoredRun
from reprokit.text import last_lines

NOT_BUILT = "Its packages could not be installed together. Ask for fewer, or leave out the versions."
_MOST_FRAMES, _MOST_LINES, _MOST_CHARACTERS = 4, 15, 1_500
_OF_ONE_RUN = re.compile(
    r"(?<=0x)[0-9a-f]{6,}|(?<![\w)\]/])/(?:[\w.@+-]+/)+|(?<=tmp)\w{8}\b|(?:\d{4}-\d\d-\d\d[ T])?\b\d\d:\d\d:\d\d[.\d]*"
)


def ran_through(stored: StoredRun, trial: Trial) -> bool:
    """Whether it got past the place of the bug. Only then is the model shown its results."""
    transcript = stored.transcript(trial)
    return trial.outcome == "completed" or trial.shows_bug is False or bool(transcript and transcript.holds)


def what_happened(stored: StoredRun, trial: Trial) -> str:
    if trial.outcome == "untested":
        return NOT_BUILT
    case = stored.case()
    asked = {package_name(text, "python") for text in case.config.environment.requirements}
    asked |= {each.name for each in case.config.environment.frameworks}
    versions = ", ".join(f"{name} {trial.packages[name]}" for name in sorted(asked & trial.packages.keys()))
    ending = wording.OUTCOME_WORDS.get(trial.outcome, trial.outcome)
    parts = [
        f"The program ran on Python {trial.python} ({versions}), and did not show the bug. Its outcome: {ending}."
    ]
    if trial.why_unknown:
        parts.append(f"The judge says: {trial.why_unknown.message}")
    elif trial.sighting and trial.sighting.did:
        parts.append(f"The judge says: {trial.sighting.did}.")
    if stored.run.bug == "memory":
        parts.append(f"Its memory was {trial.verdict}.")
    elif ran_through(stored, trial) and (printed := last_lines(stored.log(trial, "stdout"), _MOST_LINES)):
        parts.append(f"It printed:\n{printed[-_MOST_CHARACTERS:]}")
    if error := trial.error:
        frames = [each for place, each in enumerate(error.frames) if each.in_case or place < _MOST_FRAMES]
        parts.append(f"It raised {wording.error_text(error)[:_MOST_CHARACTERS]}")
        parts += [
            f"  from {each.file}, in {each.function}: {each.source or ''}"
            for each in frames[: 2 * _MOST_FRAMES]
        ]
    known = secrets.Secrets(secrets.secrets_of(case), secrets.code_words(case))
    return Redactor((), case.source, known)(_OF_ONE_RUN.sub("", "\n".join(parts)))
