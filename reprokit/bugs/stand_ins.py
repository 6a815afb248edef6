"""What a trial can and cannot say once a stand-in was used, or a download failed."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

from reprokit.runs.evidence import Raised, StandIn, StandInKind
from reprokit.runs.model import Trial
from reprokit.text import printable

MAY_HIDE_IT = "A stand-in could be why the bug did not show."
MAY_CAUSE_IT = "That is what was reported, but a stand-in could have caused it."
_MOST = 12
_NO_NETWORK = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|Could(?:n't| not) resolve host"
    r"|couldn't connect to|OfflineModeIsEnabled|LocalEntryNotFound|outgoing traffic has been disabled"
    r"|Connection error, and we cannot|Couldn't reach|Error downloading|use download=True"
)
_NO_GPU = re.compile(r"not compiled with CUDA|no NVIDIA driver|No CUDA GPUs|CUDA library has not been loaded")
_NO_PICTURE = re.compile(r"\.(?:png|jpe?g|bmp|gif|tiff?|webp)\b", re.IGNORECASE)
_OF_VALUES = re.compile(
    r"AssertionError|FloatingPoint|ZeroDivision|Overflow|LinAlg|\b(?:nans?|inf|infinity|non-?finite|singular)\b"
    r"|converge|ill-|toleran|not (?:close|equal)|accuracy|empty|vocabulary|out of (?:range|bounds)|KeyError",
    re.IGNORECASE,
)
_COULD_CAUSE: dict[StandInKind, re.Pattern[str]] = {
    "data": _OF_VALUES,
    "weights": _OF_VALUES,
    "cpu": re.compile(r"AssertionError|cuda|cpu|gpu|device|half|float16|autocast", re.IGNORECASE),
}
"""Of a picture or a table even the shape is a guess, so those could cause any error but one of `_OF_THE_CODE`."""
_OF_THE_CODE = re.compile(
    r"(?:Name|Import|ModuleNotFound|Syntax)Error|module '[\w.]+' has no attribute|(?:keyword|positional) argument"
    r"|deprecat|FutureWarning",
    re.IGNORECASE,
)


def noted(notes: Iterable[Mapping[str, Any]]) -> list[StandIn]:
    """The stand-ins that the probe declared. A case can write notes too, so they are only text."""
    found = {
        " ".join(printable(str(note.get("words"))).split())[:200]: note["of"]
        for note in notes
        if note.get("kind") == "stand-in" and note.get("of") in get_args(StandInKind)
    }
    # However many there are, each kind is kept: the answer depends on the kinds.
    firsts = {kind: words for words, kind in reversed(found.items())}.values()
    return [
        StandIn(kind=kind, words=words)
        for place, (words, kind) in enumerate(found.items())
        if place < _MOST or words in firsts
    ]


def in_words(trials: Iterable[Trial]) -> list[str]:
    return list(dict.fromkeys(each.words for trial in trials for each in trial.stand_ins))


def made_up(trial: Trial) -> set[StandInKind]:
    """A fetched model is the real one."""
    return {each.kind for each in trial.stand_ins} - {"models"}


def why_they_may_have_raised(trial: Trial) -> str | None:
    """`MAY_CAUSE_IT`, if what was made up could give the error or the warning that the trial showed."""
    text = trial.printed.text if trial.printed and trial.printed.is_reported else _text(trial.raised)
    is_suspect = not _OF_THE_CODE.search(text) and any(
        kind not in _COULD_CAUSE or _COULD_CAUSE[kind].search(text) or not text for kind in made_up(trial)
    )
    return MAY_CAUSE_IT if is_suspect else None


def lacked_a_gpu(trial: Trial) -> bool:
    return bool(_NO_GPU.search(_text(trial.raised)))


def lacked_a_download(trial: Trial) -> bool:
    return bool(_NO_NETWORK.search(_text(trial.raised)))


def our_obstacle(trial: Trial) -> str | None:
    """Why a trial's failure is nothing to ask the reporter about, as a sentence."""
    text = _text(trial.raised)
    if trial.outcome != "failed":
        return None
    if lacked_a_download(trial):
        advice = " `--fetch-model NAME` fetches a Hugging Face model." if "huggingface" in text else ""
        return f"The script needs a download that reprokit has no stand-in for, and a case has no network.{advice}"
    if lacked_a_gpu(trial):
        return "The script needs a GPU, and this ran with none."
    if re.search("NotFoundError", text) and _NO_PICTURE.search(text):
        return "The script reads a picture in a way that reprokit has no stand-in for."
    if made_up(trial) and not re.match(r"(?:Name|Import|ModuleNotFound|Syntax)Error", text):
        return "A stand-in could be why the script failed."
    return None


def _text(error: Raised | None) -> str:
    return "\n".join(f"{each.type}: {each.message}" for each in [error, *error.causes]) if error else ""
