"""One issue of an inbox: its report, its stored run, its answer and its reply."""

import contextlib
import json
from typing import Any

from reprokit import progress
from reprokit.errors import InputError
from reprokit.experiments.inbox import changes
from reprokit.experiments.inbox.duplicates import ComparedBug
from reprokit.experiments.inbox.folder import IssueFolder, IssueNotes, discard_run, outputs, publish, write
from reprokit.experiments.inbox.jobs import IssueJob, Outcome, Settings, contained, run_in
from reprokit.experiments.inbox.piles import pile_of
from reprokit.experiments.triage.conclusions import is_in_newest
from reprokit.importing.imported import ImportedReport
from reprokit.reports.inbox import render_failure, render_reply, title_and_finding
from reprokit.runs.findings.inbox import IssueAnswer
from reprokit.runs.findings.triage import StageName
from reprokit.runs.store import StoredRun
from reprokit.trackers.listed import ListedIssue
from reprokit.trackers.repositories import OpenIssues


class Entry:
    """It holds no run and no issue's text, so that a large inbox stays small in memory."""

    def __init__(self, issue: ListedIssue, place: IssueFolder, settings: Settings) -> None:
        self.place, self._settings = place, settings
        address = issue.address
        self._blank = IssueAnswer(
            number=issue.number,
            title=issue.title,
            repository=address.repository if address else None,
            url=address.url if address else None,
        )
        self.answer = self._blank
        self.report: ImportedReport | None = None
        self.sighting: ComparedBug | None = None
        self.environments: list[str] = []
        self._notes = place.notes()
        self._left: list[StageName] = []
        self._spent = Outcome()
        self._was_worked_on = False
        self._duplicate_of: int | None = None

    def read(self, issue: ListedIssue, tracker: OpenIssues | None, wheels: list[str]) -> None:
        """Import the issue, and keep as much of an earlier run as still holds for it."""
        with contained() as outcome:
            saved, stored = self.place.saved_issue(), run_in(self.place.runs)
            document = _with_comments(issue, tracker, saved)
            report = changes.imported(document)
            if stored:
                changes.reopen_the_model(stored, self._settings.budget)
            if (document != saved and not changes.reads_as(saved, report, stored)) or (
                stored and changes.had_other_options(stored, self._settings, wheels, self._notes.wheels)
            ):
                discard_run(self.place.runs)
                outputs(self.place.out).remove(self.place.reply(self._notes))
                self._note(IssueNotes())
            elif not stored or changes.must_begin_again(stored, self._settings.budget):
                discard_run(self.place.runs)
            elif stored.run.triage and stored.run.triage.can_go_on:
                self._watch_the_newest(stored)
                changes.renew(stored, self._settings)
            # Only now, so that a kill cannot leave an earlier run beside what it was not made from.
            self._note(self._notes.model_copy(update={"wheels": wheels}))
            if document != saved:
                write(self.place.issue, json.dumps(document))
            self.report = report
        self._spent.error = outcome.error
        self._look()

    def job(self, stages: tuple[StageName, ...]) -> IssueJob | None:
        """The work that is left among these stages. An issue that has failed waits for the next inbox."""
        left, settings = tuple(name for name in self._left if name in stages), self._settings
        if not self.report or not left or self._spent.error:
            return None
        source, seconds = self._blank.url or str(self.place.issue), settings.budget - self._spent.seconds
        return IssueJob(self.place.name, self.report, settings, left, seconds, source, self.place.runs)

    def take(self, outcome: Outcome) -> None:
        self._spent = Outcome(self._spent.seconds + outcome.seconds, outcome.error)
        self._was_worked_on = True
        self._look()

    def reply(self, duplicate_of: int | None) -> None:
        """Write its reply, unless the one that is there was written from the same run and finding."""
        self._duplicate_of = duplicate_of
        answer, place = self.answer, self.place
        if answer.pile == "waiting":
            return
        with contained() as outcome:
            run = next(place.runs.glob("[0-9]*/run.json")).read_text("utf-8") if answer.run else answer.error
            replied_to = changes.digest(run, duplicate_of)
            if replied_to != self._notes.replied_to or not place.reply(self._notes).exists():
                stored = run_in(place.runs) if answer.run else None
                self._write_reply(
                    render_reply(stored, duplicate_of) if stored else render_failure(answer), replied_to
                )
        if outcome.error:
            answer.error = outcome.error
            self._write_reply(render_failure(answer), "")
        answer.reply = str(place.reply(self._notes))

    def _write_reply(self, text: str, replied_to: str) -> None:
        usual, last = self.place.reply(), self.place.reply(self._notes)
        written = publish(self.place.out, usual, text)
        if written not in (usual, last):
            progress.warn(f"{usual} is kept, since it may have been edited. The new reply is {written.name}.")
        self._note(self._notes.model_copy(update={"replied_to": replied_to, "reply": written.name}))

    def final_answer(self, duplicate_of: int | None) -> IssueAnswer:
        if not self.answer.reply or duplicate_of != self._duplicate_of:
            self.reply(duplicate_of)
        changed = {} if duplicate_of is None else {"duplicate_of": duplicate_of, "pile": "duplicate"}
        return self.answer.model_copy(update=changed)

    def _look(self) -> None:
        """Bring the answer, and what is left to do, in line with the stored run."""
        self.answer = answer = self._blank.model_copy()
        self.sighting, self._left = None, list(self._settings.stages)
        with contained() as outcome:
            stored = run_in(self.place.runs)
            if (
                stored
                and (found := stored.run.triage)
                and (found.can_go_on or stored.run.status == "finished")
            ):
                self._answer_from(stored)
        answer.error = self._spent.error = self._spent.error or outcome.error
        answer.unchanged = not (self._was_worked_on or self._left or answer.error)
        if answer.error:
            progress.warn(f"{self.place.name}: {answer.error}")
            if not answer.run:
                answer.pile, answer.finding = "failed", answer.error

    def _answer_from(self, stored: StoredRun) -> None:
        run, found, answer = stored.run, stored.run.triage, self.answer
        assert found
        self._left = found.stages_left(self._settings.stages) if found.can_go_on else []
        if run.status != "finished":
            self._left = self._left or ["reproduce"]  # it is done, so this job only concludes the run
        self._watch_the_newest(stored)
        answer.pile = pile_of(stored)
        answer.title, answer.finding = title_and_finding(stored, answer.title)
        answer.bug, answer.reproduced, answer.library = run.bug, run.reproduced, found.library
        answer.newest = found.newest.version if found.newest else None
        if answer.pile == "fixed" and run.bisection:
            answer.fixed_in = run.bisection.first_fixed
        if is_in_newest(run) is False:
            answer.fixed_by_new_release = self._notes.fixed_by
        answer.run = str(stored.folder)
        self.environments = list(run.environments)
        with contextlib.suppress(
            RecursionError
        ):  # a script too deeply nested to compare is nobody's duplicate
            self.sighting = ComparedBug.of(stored)

    def _watch_the_newest(self, stored: StoredRun) -> None:
        newest, notes = stored.run.triage.newest if stored.run.triage else None, self._notes
        has_bug = is_in_newest(stored.run)
        if newest and has_bug:
            self._note(notes.model_copy(update={"was_broken_in": newest.version, "fixed_by": None}))
        elif newest and has_bug is False and notes.was_broken_in and not notes.fixed_by:
            self._note(notes.model_copy(update={"fixed_by": newest.version}))

    def _note(self, notes: IssueNotes) -> None:
        if notes != self._notes:
            self.place.save_notes(notes)
            self._notes = notes


def _with_comments(issue: ListedIssue, tracker: OpenIssues | None, saved: dict[str, Any]) -> dict[str, Any]:
    """The comments are fetched only if the issue has changed since they were saved."""
    if issue.body is None:
        raise InputError("This item of the file is not an issue with a `body`.", "Export it again.")
    if isinstance(issue.comments, list):
        return issue.document(issue.comments)
    if not tracker or not issue.comments:
        return issue.document([])
    kept = saved.get("comments")
    is_whole = isinstance(kept, list) and len(kept) == issue.comments
    if issue.updated and is_whole and saved == issue.document([]) | {"comments": kept}:
        return saved
    return issue.document(tracker.comments(issue))
