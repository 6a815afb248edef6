"""From a report to a model's case: a first draft, and two revisions at most."""

import time
from dataclasses import replace
from pathlib import Path

from reprokit import progress
from reprokit.errors import NetworkError
from reprokit.importing.code.libraries import of_repository
from reprokit.importing.imported import ImportedReport
from reprokit.importing.model import prompt
from reprokit.importing.model.cases import report_of
from reprokit.importing.model.chat import Exchange, Model, RefusedError
from reprokit.importing.model.checks import check
from reprokit.importing.model.draft import Draft, UnfitError, read_draft
from reprokit.runs.findings.reading import ReaderRecord, Result

MOST_DRAFTS = 3
_LEAST_ROOM = 3_000
_LONGEST_REPEATED = 6_000
_REVISE = (
    "Answer again with <packages> and the whole <program>, mended to do what the reporter did. "
    "<words> and <bug> can no longer change. If the program was right, answer only <bug>none</bug>."
)


class Reader:
    """`reading` always says where things stand. A case that is given out is taken to have had a trial."""

    def __init__(self, model: Model, report: ImportedReport, folder: Path | None = None) -> None:
        assert report.thread
        self._model, self._report, self._thread, self._folder = model, report, report.thread, folder
        self._text, self._room = prompt.text_of(report.thread), prompt.MOST_CHARACTERS
        home = of_repository(report.thread.repository or "/")
        self._library = report.library or (home if home in report.stated else None)
        self._turns: list[dict[str, str]] = []
        self._tried: list[Draft] = []
        self.reading = ReaderRecord(name=model.name)

    @property
    def draft(self) -> Draft | None:
        """That of the last case."""
        return self._tried[-1] if self._tried else None

    def next_case(self, what_happened: str | None = None) -> ImportedReport | None:
        """None where the model has no more to offer. `what_happened` is to the last case."""
        reply = what_happened and f"{what_happened}\n{_REVISE}"
        while self.reading.requests < MOST_DRAFTS:
            if (answer := self._ask(reply)) is None:
                return None
            try:
                draft = read_draft(answer, self.draft.claim if self.draft else None)
                if not draft.claim.bug or draft in self._tried:
                    declined: Result = "feature" if draft.claim.kind == "feature" else "nothing-to-run"
                    self.reading.result = "not-shown" if self._tried else declined
                    return None
                check(draft, self._text, self._library)
                found = report_of(draft, self._report, self._model.name)
            except (UnfitError, RecursionError) as error:
                progress.say(f"The draft was refused. {error}")
                reply = (
                    f"That draft was refused. {error}\n{_REVISE if self._tried else 'Answer again in full.'}"
                )
            else:
                self._tried.append(draft)
                return found
        self.reading.result = "not-shown" if self._tried else "unusable"
        if not self._tried:
            progress.warn(f"The model {self._model.name} gave no draft that could be used.")
        return None

    def _ask(self, reply: str | None) -> str | None:
        reading, began = self.reading, time.monotonic()
        self._turns += [{"role": "user", "content": reply}] if reply else []
        progress.say(f"\nAsking {reading.name} for {'a revision' if reply else 'a draft'}")
        try:
            exchange = self._exchange()
        except NetworkError as error:
            reading.result = "refused" if isinstance(error, RefusedError) else "no-answer"
            progress.warn(f"{error.message} {error.advice}")
            return None
        finally:
            reading.seconds += time.monotonic() - began
        reading.requests += 1
        if exchange.input_tokens is not None and exchange.output_tokens is not None:
            reading.input_tokens = (reading.input_tokens or 0) + exchange.input_tokens
            reading.output_tokens = (reading.output_tokens or 0) + exchange.output_tokens
        answer = exchange.answer or ""
        self._turns.append({"role": "assistant", "content": answer[-_LONGEST_REPEATED:] or "(nothing)"})
        return answer

    def _exchange(self) -> Exchange:
        """A request that is too long for the model is made again with half of the thread."""
        while True:
            self.reading.was_cut = len(self._text) > self._room
            text = prompt.cut_to(self._thread, self._room) if self.reading.was_cut else self._text
            first = [
                {"role": "system", "content": prompt.INSTRUCTIONS},
                {"role": "user", "content": f"<report>\n{text}\n</report>"},
            ]
            exchange = self._model.ask([*first, *self._turns], self._folder)
            if exchange.answer is not None:
                return exchange
            if len(text) <= _LEAST_ROOM:
                raise NetworkError(
                    f"The request is too long for the model {self._model.name}.",
                    "Give it a context of 8,000 tokens or more.",
                )
            self._room = min(self._room, len(text)) // 2


def can_be_drafted(report: ImportedReport) -> bool:
    """A draft is in Python."""
    return not (report.case and report.case.runtime != "python")


def imported_with(model: Model, report: ImportedReport) -> ImportedReport:
    """With no trial to go by, the model is asked where the rules lack code or something to look for."""
    if (report.runnable and report.bug) or not can_be_drafted(report):
        return report
    reader = Reader(model, report)
    if (drafted := reader.next_case()) and drafted.case:
        case = drafted.case.with_doubts("a model wrote the script, which may never show the bug")
        report, reader.reading.result = replace(drafted, case=case), "used"
    return replace(report, model=reader.reading, other_guesses=[*report.other_guesses, *reader.reading.notes])
