"""An inbox from start to end: read every issue, do the quick stages for all, and then the slow ones."""

import contextlib
import time
from collections import deque
from pathlib import Path

from reprokit import progress
from reprokit.experiments.inbox import changes, folder
from reprokit.experiments.inbox.duplicates import find_duplicates, find_related
from reprokit.experiments.inbox.entries import Entry
from reprokit.experiments.inbox.jobs import QUICK, IssueJob, Settings
from reprokit.experiments.inbox.workers import Workers, here, of_cluster
from reprokit.reports.inbox import render_page
from reprokit.runs.findings.inbox import Inbox
from reprokit.runs.findings.triage import StageName
from reprokit.text import counted, is_url
from reprokit.trackers.exports import read_export
from reprokit.trackers.github import GitHubRepository
from reprokit.trackers.listed import ListedIssue, Selection
from reprokit.trackers.repositories import OpenIssues

PASSES: dict[str, tuple[StageName, ...]] = {"quick": QUICK, "slow": ("explain", "bisect", "minimize")}
_ROWS_SHOWN = 5
_WORK_FOR_EACH_PAGE = 20
"""The page is written again after this many times as long as it last took, so that its cost stays a fixed share."""


def inbox(
    source: str,
    out: Path,
    selection: Selection,
    settings: Settings,
    api_url: str | None = None,
    scheduler: str | None = None,
) -> Inbox:
    wheels = changes.wheel_digests(settings)
    with contextlib.ExitStack() as stack:
        workers = stack.enter_context(of_cluster(scheduler, settings)) if scheduler else here
        tracker = (
            stack.enter_context(OpenIssues(GitHubRepository.parse(source), api_url))
            if is_url(source)
            else None
        )
        issues = tracker.listed(selection) if tracker else read_export(Path(source), selection)
        stack.enter_context(folder.held(out, source))
        work = _Inbox(
            tracker.repository.url if tracker else Path(source).name, out.absolute(), issues, settings
        )
        try:
            work.read(issues, tracker, wheels)
            issues.clear()
            for name, stages in PASSES.items():
                work.publish()
                work.do_pass(name, stages, workers)
        finally:
            found = work.publish()
    return found


class _Inbox:
    def __init__(self, source: str, out: Path, issues: list[ListedIssue], settings: Settings) -> None:
        self._source, self._out, self._settings = source, out, settings
        self._entries = {
            place.name: Entry(issue, place, settings)
            for issue, place in zip(issues, folder.places(out, issues), strict=True)
        }
        self._next_page = 0.0

    def read(self, issues: list[ListedIssue], tracker: OpenIssues | None, wheels: list[str]) -> None:
        """One that cannot run needs no engine, and has its reply at once."""
        progress.say(f"Reading {counted(len(issues), 'issue')}")
        settings = self._settings
        with progress.bar("Reading", len(issues), "issues") as advance:
            for number, (issue, entry) in enumerate(zip(issues, self._entries.values(), strict=True), 1):
                entry.read(issue, tracker, wheels)
                job = entry.job(settings.stages)
                if (
                    job
                    and not settings.model
                    and not settings.request(job.report, job.stages, job.seconds).is_runnable
                ):
                    entry.take(job.do())
                    entry.reply(None)
                advance(number)
        if unchanged := sum(entry.answer.unchanged for entry in self._entries.values()):
            progress.say(f"Unchanged, and not run again: {counted(unchanged, 'issue')}")

    def do_pass(self, name: str, stages: tuple[StageName, ...], workers: Workers) -> None:
        jobs = sorted(filter(None, (entry.job(stages) for entry in self._entries.values())), key=_environment)
        if not jobs:
            return
        progress.say(f"\nThe {name} stages, for {counted(len(jobs), 'issue')}")
        latest: deque[tuple[str, str]] = deque(maxlen=_ROWS_SHOWN)
        with (
            progress.bar(f"The {name} stages", len(jobs), "issues") as advance,
            progress.rows("Latest issues") as show,
            contextlib.closing(workers(jobs)) as done,
        ):
            for number, (job, outcome) in enumerate(done, 1):
                entry = self._entries[job.name]
                entry.take(outcome)
                entry.reply(None)
                progress.say(f"{job.name}: {entry.answer.pile} ({name} stages, {number:,} of {len(jobs):,})")
                latest.append((job.name, f"{entry.answer.pile}: {job.report.title}"))
                show(latest)
                advance(number)
                if time.monotonic() > self._next_page:
                    self.publish()

    def publish(self) -> Inbox:
        """Write the page from what is known, and each reply that a duplicate changes."""
        began, entries = time.monotonic(), self._entries
        sightings = [
            (name, (entry.answer.url or "").lower().rpartition("/")[0], entry.answer.number, entry.sighting)
            for name, entry in entries.items()
            if entry.sighting and entry.answer.number is not None
        ]
        duplicates = find_duplicates(sightings)
        related = find_related(sightings, duplicates)
        answers = [
            entry.final_answer(duplicates.get(name)).model_copy(update={"related": related.get(name, [])})
            for name, entry in entries.items()
        ]
        found = Inbox(
            source=self._source,
            issues=sorted(answers, key=lambda answer: (answer.repository or "", answer.number or 0)),
            environments=len({each for entry in entries.values() for each in entry.environments}),
            markdown="",
            html="",
        )
        found.markdown, found.html = (
            str(folder.publish(self._out, self._out / name, text))
            for name, text in zip(folder.PAGES, render_page(found), strict=True)
        )
        self._next_page = time.monotonic() + _WORK_FOR_EACH_PAGE * (time.monotonic() - began)
        return found


def _environment(job: IssueJob) -> tuple[str, ...]:
    """Issues that can share an environment come together, so that the cache's ceiling does not drop it between them."""
    report = job.report
    return (
        report.library or "",
        report.packages.get(report.library or "", ""),
        report.python or "",
        str(report.date),
    )
