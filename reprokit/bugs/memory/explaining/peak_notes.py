"""From what the `peak` plugin noted to the holders of a peak."""

from collections.abc import Iterator, Mapping

import numpy as np
from pydantic import BaseModel, Field

from reprokit.analysis.plugin_notes import Count, Name, read_notes
from reprokit.analysis.steps import Notes
from reprokit.bugs.explaining import Recorded
from reprokit.runs.findings.peak import Holder, Peak
from reprokit.runs.model import Trial

# Shares of the peak.
_AT_THE_LIMIT, _LEAST_LISTED, _LEAST_OUTSIDE = 0.995, 0.02, 0.1
_LONGEST_CODE = 80
_LINES_OF_A_FILE = 1_000_000


class _Held(BaseModel):
    lines: list[Name] = Field(min_length=1, max_length=8)
    bytes: Count


class _Moment(BaseModel):
    pid: Count
    is_main: bool
    number: Count = 0
    holders: list[_Held] = Field(max_length=16)
    bytes: Count
    line: Name | None = None
    taken: Count = 0
    """What the running line had besides."""

    @property
    def total(self) -> int:
        return self.bytes + self.taken


class _File(BaseModel):
    pid: Count
    number: Count
    name: Name


def highest_noted(notes: Notes) -> int:
    return max((each.total for each in read_notes(notes, "peak", _Moment)), default=0)


def read_peak(result: Recorded, measured: Trial, files: Mapping[str, bytes]) -> Peak | None:
    moments = [*read_notes(result.notes, "peak", _Moment), *_last_moments(result)]
    highest = max(moments, key=lambda each: each.total, default=None)
    return _peak(highest, result.trial, measured, files) if highest else None


def _last_moments(result: Recorded) -> Iterator[_Moment]:
    """For each process of a trial that was killed, what it had noted when the case held most."""
    samples, notes = result.samples, result.notes
    if result.trial.outcome != "oom" or not len(samples):
        return
    held = np.nan_to_num(samples["held"])
    # A case can stay at its limit for seconds. The line that brought it there is the one to name.
    at = int(np.argmax(held >= _AT_THE_LIMIT * held.max()))
    noted = {(each.pid, each.number): each for each in read_notes(notes, "peak-holders", _Moment)}
    names = {(each.pid, each.number): each.name for each in read_notes(notes, "peak-file", _File)}
    for prefix in (name.removesuffix("peak_pid") for name in samples.names if name.endswith("peak_pid")):
        pid, number, place = (
            int(np.nan_to_num(samples[f"{prefix}peak_{key}"][at])) for key in ("pid", "holders", "line")
        )
        if (moment := noted.get((pid, number))) is None:
            continue
        own = samples[f"{prefix or 'main.'}held"][at]
        if np.isnan(own):
            unshared = max(held[at], result.trial.peak_bytes or 0) - np.nan_to_num(samples["shared"][at])
            own = 0 if prefix else unshared
        file, line = divmod(place, _LINES_OF_A_FILE)
        name = names.get((pid, file)) if line else None
        taken = max(int(own) - moment.bytes, 0)
        yield moment.model_copy(update={"line": name and f"{name}:{line}", "taken": taken})


def _peak(moment: _Moment, trial: Trial, measured: Trial, files: Mapping[str, bytes]) -> Peak:
    top = max(trial.peak_bytes or 0, moment.total)
    holders = _merged([Holder(lines=each.lines, bytes=each.bytes) for each in moment.holders])
    if moment.line:
        holders.append(Holder(lines=[moment.line], bytes=moment.taken, is_running=True))
    holders = sorted((each for each in holders if each.bytes >= _LEAST_LISTED * top), key=lambda h: -h.bytes)
    for holder in holders:
        holder.code = _code(holder.lines[0], files) if len(holder.lines) == 1 else None
    outside = top - moment.total if top - moment.total >= _LEAST_OUTSIDE * top else 0
    return Peak(
        trial=trial.number,
        measured_trial=measured.number,
        bytes=top,
        line=None if outside > moment.total and moment.is_main else moment.line,
        in_child=not moment.is_main,
        holders=holders,
        other_bytes=max(top - outside - sum(each.bytes for each in holders), 0),
        outside_bytes=outside,
    )


def _merged(holders: list[Holder]) -> list[Holder]:
    """Lines that took turns were at times seen alone too. They make one row, unless a line alone held more."""
    merged: list[Holder] = []
    for holder in sorted(holders, key=lambda each: -each.bytes):
        wider = next((each for each in merged if {*holder.lines} <= {*each.lines}), None)
        if wider:
            wider.bytes += holder.bytes
        else:
            merged.append(holder)
    return merged


def _code(line: str, files: Mapping[str, bytes]) -> str | None:
    name, _, number = line.rpartition(":")
    rows = files.get(name, b"").splitlines()
    if not number.isdecimal() or not 0 < int(number) <= len(rows):
        return None
    text = rows[int(number) - 1].decode(errors="replace").strip()
    return text if len(text) <= _LONGEST_CODE else None
